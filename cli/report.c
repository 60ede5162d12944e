#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/debug_files.h"
#include "analyzer/format.h"
#include "analyzer/trace.h"
#include "analyzer/words.h"
#include "cli/cli.h"
#include "cli/filter_options.h"
#include "cli/follow.h"
#include "cli/output.h"
#include "common/fail.h"
#include "common/units.h"

#define QUIET_START_US 500000
#define ERASE_LINE "\r\033[K"

struct progress_line {
    gint64 start_us;
    bool is_shown;
};

static void show_progress(const struct profile *profile, void *data)
{
    struct progress_line *line = data;
    if (g_get_monotonic_time() - line->start_us < QUIET_START_US)
        return;
    fprintf(stderr, ERASE_LINE "Reading: %s in the first %s",
            count_of(profile->waits, "wait", "waits").text,
            duration_format(profile->overview.duration_ns).text);
    line->is_shown = true;
}

static bool read_with_progress(char **traces, struct profile *profile, GError **error)
{
    struct progress_line line = {.start_us = g_get_monotonic_time()};
    bool ok = traces_read((const char *const *)traces, profile,
                          isatty(STDERR_FILENO) ? show_progress : NULL, &line, error);
    if (line.is_shown)
        fputs(ERASE_LINE, stderr);
    return ok;
}

static bool is_key_list(const char *text)
{
    return grouping_add(&(struct grouping){0}, text, NULL) &&
           !g_file_test(text, G_FILE_TEST_EXISTS);
}

/* With a stream to follow, there are none. */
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
    g_autofree char *last = g_file_read_link(LAST_TRACE_LINK, NULL);
    if (last)
        return g_strdupv((char *[]){last, NULL});
    fail(error, "no trace was named, and none was recorded in this directory" HINT
                "run `pg_lockscope report TRACE`, or `pg_lockscope record` first");
    return NULL;
}

static bool choose_keys(const struct format *format, char **lists, struct grouping *grouping,
                        GError **error)
{
    g_autofree char *keys = lists ? g_strjoinv(",", lists) : g_strdup(format->default_keys);
    return grouping_add(grouping, keys, error) &&
           (!format->needed_keys || grouping_add(grouping, format->needed_keys, error));
}

static FILE *open_output(const char *path, GError **error)
{
    return path ? output_create(path, error) : stdout;
}

static void warn_of_caveats(const struct overview *overview)
{
    g_auto(GStrv) caveats = overview_caveats(overview);
    for (char **caveat = caveats; *caveat; caveat++)
        fprintf(stderr, "pg_lockscope: note: %s\n", *caveat);
}

static bool report(char **traces, const char *stream, char **key_lists, const char *format_name,
                   const char *output, const struct filter_options *choice, bool wants_timeline,
                   GError **error)
{
    const struct format *format = format_name ? format_named(format_name, error)
                                  : output    ? format_of_file(output, error)
                                              : &format_text;
    struct grouping grouping = {0};
    if (!format || !choose_keys(format, key_lists, &grouping, error) ||
        (output && !output_check(output, error)))
        return false;
    if (format->is_binary && !output && isatty(STDOUT_FILENO))
        return fail(error, "%s is binary, and the output is a terminal" HINT "add -o waits.%s",
                    format->name, format->extension);
    if (format->listen && key_lists)
        return fail(error, "%s shows single waits, and groups nothing" HINT "leave out --by",
                    format->name);

    if (wants_timeline && format != &format_text && format != &format_json &&
        !format->needs_timeline)
        return fail(error, "%s has no place for --timeline" HINT "use text or json", format->name);
    if (wants_timeline && !key_lists && format == &format_text)
        grouping.count = 1; /* the lock alone */
    g_autoptr(Filter) filter = filter_new(choice, error);
    if (!filter)
        return false;

    g_autoptr(Profile) profile = profile_new(&grouping);
    profile->overview.filter = filter;
    if (format->needs_details)
        profile_add_details(profile);
    profile->has_timeline = format->needs_timeline || wants_timeline;
    format_writer *writer = !key_lists && !wants_timeline && format->write_default
                                ? format->write_default
                                : format->write;
    /* Other formats leave no file behind if the read is interrupted. */
    FILE *out = NULL;
    if (format->listen) {
        if (!(out = open_output(output, error)))
            return false;
        profile->listener = format->listen(out);
    }
    bool is_repeatable = !output && (format == &format_text || format == &format_json);
    bool is_read = stream ? follow_stream(stream, profile, is_repeatable ? writer : NULL, error)
                          : read_with_progress(traces, profile, error);
    if (!is_read || !filter_finish(profile, error)) {
        if (out && output) {
            fclose(out);
            unlink(output);
        }
        return false;
    }
    debug_files_warn_if_unused();
    if (!format->tells_caveats)
        warn_of_caveats(&profile->overview);
    if (!out && !(out = open_output(output, error)))
        return false;
    writer(out, profile);
    return !output || output_close(out, output, error);
}

int verb_report(int argc, char **argv, GError **error)
{
    g_auto(GStrv) key_lists = NULL, debug_directories = NULL;
    g_autofree char *format = NULL, *output = NULL, *stream = NULL;
    g_auto(FilterOptions) choice = {0};
    gboolean wants_timeline = FALSE;
    g_autofree char *keys = key_names(), *formats = format_names();
    g_autofree char *by_help = g_strconcat("Group by any of ", keys, NULL);
    g_autofree char *format_help = g_strconcat("One of ", formats, NULL);
    const GOptionEntry options[] = {
        {"by", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &key_lists, by_help, "KEY,..."},
        FILTER_OPTION_ENTRIES(choice),
        {"timeline", 0, 0, G_OPTION_ARG_NONE, &wants_timeline, "Show how waiting changed over time",
         NULL},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, format_help, "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write to a new file; its extension picks the format", "FILE"},
        {"follow", 0, 0, G_OPTION_ARG_FILENAME, &stream,
         "Read what `record --stream` is sending to an lttng-relayd", "net://HOST"},
        {"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &debug_directories,
         "Look for debug files here too", "DIR"},
        {0},
    };
    const struct usage usage = {
        .operands = "[TRACE...]",
        .summary = "Ranks the locks and waiting stacks of a trace: by default, the last one "
                   "recorded here. Several are merged.",
        .examples = "  pg_lockscope report\n"
                    "  pg_lockscope report TRACE --by lock,backend_type\n"
                    "  pg_lockscope report TRACE --where lock=LockManager --since 10s --until 20s\n"
                    "  pg_lockscope report TRACE --format folded | flamegraph.pl > waits.svg\n",
        .options = options,
    };
    char **operands = cli_parse(&usage, argc, argv, error);
    g_auto(GStrv) traces = operands ? choose_traces(operands, stream, error) : NULL;
    const char *file = g_strcmp0(output, "-") == 0 ? NULL : output;
    return traces && debug_files_search(debug_directories, error) &&
                   report(traces, stream, key_lists, format, file, &choice, wants_timeline, error)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}
