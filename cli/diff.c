#include <stdlib.h>

#include "analyzer/diff/diff.h"
#include "analyzer/symbols/debug_files.h"
#include "cli/cli.h"
#include "cli/report/analysis.h"
#include "common/fail.h"
#include "common/output/output.h"
#include "common/text.h"

#define FORMAT_NAMES "text, json, csv, folded, html"
#define STACK_KEYS "lock,stack"

/* Each goes by the name and the extension of a report's format. */
static const struct diff_format {
    const struct format *like;
    diff_writer *write;
    const char *default_keys;
} formats[] = {
    {&format_text, diff_write_text, STACK_KEYS}, {&format_json, diff_write_json, "lock,kind"},
    {&format_csv, diff_write_csv, "lock,kind"},  {&format_folded, diff_write_folded, STACK_KEYS},
    {&format_html, diff_write_html, STACK_KEYS},
};

static const struct diff_format *choose_format(struct analysis_options *options, GError **error)
{
    const struct format *format = analysis_prepare(options, error);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i].like == format)
            return &formats[i];
    if (format)
        fail(error, "diff cannot write %s" HINT "its formats are " FORMAT_NAMES, format->name);
    return NULL;
}

static struct profile *read_side(char *trace, const struct grouping *grouping,
                                 struct filter *filter, GError **error)
{
    g_autoptr(Profile) profile = profile_new(grouping);
    profile->overview.filter = filter;
    if (!analysis_read((char *[]){trace, NULL}, profile, error))
        return NULL;
    if (filter_finish(profile, error) &&
        (profile->overview.duration_ns ||
         fail(error, "it covers no time, so it has no rates" HINT "record for longer")))
        return profile_portable(profile);
    g_prefix_error(error, "cannot compare the trace \"%s\": ", trace);
    return NULL;
}

static bool diff(char **traces, struct analysis_options *options, GError **error)
{
    if (g_strv_length(traces) != SIDES)
        return fail(error,
                    "diff takes two traces, not %u" HINT
                    "run `pg_lockscope diff BEFORE AFTER`, with commas between keys: --by lock,pid",
                    g_strv_length(traces));
    const struct diff_format *format = choose_format(options, error);
    struct grouping keys = {0};
    if (!format || !analysis_keys(options, format->default_keys, &keys, error))
        return false;
    if (format->like == &format_folded || format->like == &format_html)
        grouping_add(&keys, STACK_KEYS, NULL);
    g_autoptr(Filter) first = filter_new(&options->filter, error);
    g_autoptr(Filter) second = first ? filter_new(&options->filter, error) : NULL;
    g_autoptr(Profile) before = second ? read_side(traces[BEFORE], &keys, first, error) : NULL;
    g_autoptr(Profile) after = before ? read_side(traces[AFTER], &keys, second, error) : NULL;
    if (!after)
        return false;

    g_autofree char *before_name = text_printable(traces[BEFORE]);
    g_autofree char *after_name = text_printable(traces[AFTER]);
    struct diff diff = {{before_name, after_name}, {before, after}, !options->key_lists};
    debug_files_warn_if_unused();
    if (!format->like->tells_caveats)
        analysis_warn(diff_caveats(&diff));
    FILE *out = options->output ? output_create(options->output, error) : stdout;
    if (out)
        format->write(out, &diff);
    return out && (out == stdout || output_close(out, options->output, error));
}

int verb_diff(int argc, char **argv, GError **error)
{
    g_auto(AnalysisOptions) options = {0};
    g_autofree GOptionEntry *entries = analysis_entries(&options, FORMAT_NAMES, NULL);
    const struct usage usage = {
        .operands = "BEFORE AFTER",
        .summary = "Shows which waits grew and shrank between two traces, per second.",
        .examples = "  pg_lockscope diff before after\n"
                    "  pg_lockscope diff before after --by query --where lock=LockManager\n"
                    "  pg_lockscope diff before after -o diff.html\n",
        .options = entries,
    };
    char **operands = cli_parse(&usage, argc, argv, error);
    return operands && diff(operands, &options, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}
