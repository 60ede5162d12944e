#include <stdlib.h>
#include <unistd.h>

#include "analyzer/formats/format.h"
#include "analyzer/read/locate.h"
#include "analyzer/symbols/debug_files.h"
#include "cli/cli.h"
#include "cli/report/analysis.h"
#include "cli/report/follow.h"
#include "common/fail.h"

static bool is_key_list(const char *text)
{
    return grouping_add(&(struct grouping){0}, text, NULL) &&
           !g_file_test(text, G_FILE_TEST_EXISTS);
}

/* The list is empty if there is a stream to follow. */
static GStrv choose_traces(char **operands, const char *stream, GError **error)
{
    if (stream && *operands) {
        fail(error, "--follow reads a stream, and not \"%.60s\"" HINT "give one or the other",
             *operands);
        return NULL;
    }
    if (*operands && operands[1] && is_key_list(operands[1])) {
        fail(error, "there is no trace \"%.60s\"" HINT "put commas between keys: --by lock,pid",
             operands[1]);
        return NULL;
    }
    if (stream || *operands)
        return g_strdupv(operands);
    if (link_is_misleading(LAST_TRACE_LINK)) {
        fail(error, LAST_TRACE_LINK " is another user's link, to a trace that is not theirs" HINT
                                    "name the trace: pg_lockscope report TRACE");
        return NULL;
    }
    g_autofree char *last = g_file_read_link(LAST_TRACE_LINK, NULL);
    if (last)
        return g_strdupv((char *[]){last, NULL});
    fail(error, "no trace was named, and none was recorded in this directory" HINT
                "run `pg_lockscope report TRACE`, or `pg_lockscope record` first");
    return NULL;
}

struct report_options {
    struct analysis_options shared;
    char *stream;
    gboolean wants_timeline;
};

static bool check_options(const struct report_options *options, const struct format *format,
                          GError **error)
{
    const struct analysis_options *shared = &options->shared;
    if (format->is_binary && !shared->output && isatty(STDOUT_FILENO))
        return fail(error, "%s is binary, and the output is a terminal" HINT "add -o waits.%s",
                    format->id.name, format->id.name);
    if (format->new_wait_writer && shared->key_lists)
        return fail(error, "%s shows single waits, and groups nothing" HINT "leave out --by",
                    format->id.name);
    if (options->wants_timeline && !format->timeline_keys)
        return fail(error, "%s cannot show --timeline" HINT "use text or json", format->id.name);
    if (options->stream && (shared->filter.since || shared->filter.until))
        return fail(error, "cannot follow a range of time" HINT
                           "use --since and --until on the trace that lttng-relayd stores");
    return true;
}

static bool report(char **traces, struct report_options *options, GError **error)
{
    const struct format *format = analysis_prepare(&options->shared, error);
    if (!format || !check_options(options, format, error))
        return false;
    const char *keys = options->wants_timeline ? format->timeline_keys : format->default_keys;
    struct grouping grouping = {0};
    if (!analysis_keys(&options->shared, keys, &grouping, error) ||
        (format->needed_keys && !grouping_add(&grouping, format->needed_keys, error)))
        return false;
    g_autoptr(Filter) filter = filter_new(&options->shared.filter, error);
    if (!filter)
        return false;
    const char *output = options->shared.output, *stream = options->stream;

    g_autoptr(Profile) profile = profile_new(&grouping);
    profile->overview.filter = filter;
    if (format->needs_details)
        profile_add_details(profile);
    if (format->needs_timed_details)
        profile_add_timed_details(profile);
    profile->has_timeline = format->needs_timeline || options->wants_timeline;
    bool is_default =
        !options->shared.key_lists && !options->wants_timeline && format->write_default;
    format_writer *writer = is_default ? format->write_default : format->write;
    /* A default report shows only the heaviest stacks. */
    profile->is_bounded = is_default || format->is_bounded;
    /* The file is created as late as can be, so that an interrupted read leaves none behind. */
    FILE *out = NULL;
    if (format->new_wait_writer) {
        if (!(out = output_open(output, error)))
            return false;
        profile->wait_writer = format->new_wait_writer(out);
    }
    /* A filtered profile is only right after filter_finish, so it cannot be shown earlier. */
    bool is_repeatable = !filter_is_on(profile->overview.filter) && !output && format->can_repeat;
    bool is_read = stream ? follow_stream(stream, profile, is_repeatable ? writer : NULL, error)
                          : analysis_read(traces, profile, error);
    if (!is_read || !filter_finish(profile, error)) {
        if (out && output) {
            fclose(out);
            unlink(output);
        }
        return false;
    }
    debug_files_warn_if_unused();
    if (!format->tells_caveats)
        analysis_warn(overview_caveats(&profile->overview));
    if (!out && !(out = output_open(output, error)))
        return false;
    writer(out, profile);
    return output_close(out, output, error);
}

int verb_report(int argc, char **argv, GError **error)
{
    struct report_options options = {0};
    const GOptionEntry own[] = {
        {"timeline", 0, 0, G_OPTION_ARG_NONE, &options.wants_timeline,
         "Show how waiting changed over time", NULL},
        {"follow", 0, 0, G_OPTION_ARG_FILENAME, &options.stream,
         "Read what `record --stream` is sending to an lttng-relayd", "net://HOST"},
        {0},
    };
    g_autofree GOptionEntry *entries = analysis_entries(&options.shared, format_list(false), own);
    const struct usage usage = {
        .operands = "[TRACE...]",
        .summary = "Ranks the locks and waiting stacks of a trace: by default, the last one "
                   "recorded here. Several are merged.",
        .examples = "  pg_lockscope report\n"
                    "  pg_lockscope report TRACE --by lock,backend_type\n"
                    "  pg_lockscope report TRACE --where lock=LockManager --since 10s --until 20s\n"
                    "  pg_lockscope report TRACE --format folded | flamegraph.pl > waits.svg\n",
        .options = entries,
    };
    char **operands = cli_parse(&usage, argc, argv, error);
    g_auto(GStrv) traces = operands ? choose_traces(operands, options.stream, error) : NULL;
    bool ok = traces && report(traces, &options, error);
    analysis_options_clear(&options.shared);
    g_free(options.stream);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
