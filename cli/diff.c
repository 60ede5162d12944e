#include <stdlib.h>

#include "analyzer/diff/diff.h"
#include "analyzer/symbols/debug_files.h"
#include "cli/cli.h"
#include "cli/report/analysis.h"
#include "common/fail.h"
#include "common/text.h"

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
    const struct format *format = analysis_prepare(options, error);
    if (format && !format->write_diff)
        return fail(error, "diff cannot write %s" HINT "choose from %s", format->id.name,
                    format_list(true));
    struct grouping keys = {0};
    if (!format || !analysis_keys(options, format->diff_keys, &keys, error))
        return false;
    /* A format that needs some keys in a report needs its own defaults here. */
    if (format->needed_keys)
        grouping_add(&keys, format->diff_keys, NULL);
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
    if (!format->tells_caveats)
        analysis_warn(diff_caveats(&diff));
    FILE *out = output_open(options->output, error);
    if (out)
        format->write_diff(out, &diff);
    return out && output_close(out, options->output, error);
}

int verb_diff(int argc, char **argv, GError **error)
{
    g_auto(AnalysisOptions) options = {0};
    g_autofree GOptionEntry *entries = analysis_entries(&options, format_list(true), NULL);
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
