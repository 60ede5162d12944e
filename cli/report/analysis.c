#include "cli/report/analysis.h"

#include <unistd.h>

#include "analyzer/read/trace.h"
#include "analyzer/symbols/debug_files.h"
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

bool analysis_read(char **traces, struct profile *profile, GError **error)
{
    struct progress_line line = {.start_us = g_get_monotonic_time()};
    bool ok = traces_read((const char *const *)traces, profile,
                          isatty(STDERR_FILENO) ? show_progress : NULL, &line, error);
    if (line.is_shown)
        fputs(ERASE_LINE, stderr);
    return ok;
}

void analysis_options_clear(struct analysis_options *options)
{
    g_strfreev(options->key_lists);
    g_strfreev(options->debug_directories);
    g_free(options->format);
    g_free(options->output);
    g_strfreev(options->filter.where);
    g_free(options->filter.since);
    g_free(options->filter.until);
    g_free(options->filter.min_wait);
}

GOptionEntry *analysis_entries(struct analysis_options *options, const char *formats,
                               const GOptionEntry *own)
{
    g_autofree char *keys = key_names();
    g_autofree char *by_help = g_strconcat("Group by any of ", keys, NULL);
    g_autofree char *format_help = g_strconcat("One of ", formats, NULL);
    struct filter_options *filter = &options->filter;
    const GOptionEntry shared[] = {
        {"by", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->key_lists, g_intern_string(by_help),
         "KEY,..."},
        {"where", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filter->where,
         "Count only waits with this value of a key, or with != without it", "KEY=VALUE"},
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &filter->since,
         "Count from a time such as 10s after the start, or 14:03:20", "TIME"},
        {"until", 0, 0, G_OPTION_ARG_FILENAME, &filter->until, "Count up to this time", "TIME"},
        {"min-wait", 0, 0, G_OPTION_ARG_FILENAME, &filter->min_wait,
         "Count only waits of at least this length, such as 10ms", "TIME"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &options->format, g_intern_string(format_help),
         "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
         "Write to a new file; its extension picks the format", "FILE"},
        {"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->debug_directories,
         "Look for debug files here too", "DIR"},
    };
    GArray *all = g_array_new(TRUE, FALSE, sizeof *shared);
    g_array_append_vals(all, shared, G_N_ELEMENTS(shared));
    for (; own && own->long_name; own++)
        g_array_append_vals(all, own, 1);
    return (GOptionEntry *)g_array_free(all, FALSE);
}

const struct format *analysis_prepare(struct analysis_options *options, GError **error)
{
    if (g_strcmp0(options->output, "-") == 0)
        g_clear_pointer(&options->output, g_free);
    const struct format *format = format_choose(options->format, options->output, error);
    bool ok = format && output_check(options->output, error) &&
              debug_files_search(options->debug_directories, error);
    return ok ? format : NULL;
}

bool analysis_keys(const struct analysis_options *options, const char *default_keys,
                   struct grouping *grouping, GError **error)
{
    g_autofree char *keys =
        options->key_lists ? g_strjoinv(",", options->key_lists) : g_strdup(default_keys);
    return grouping_add(grouping, keys, error);
}

void analysis_warn(GStrv caveats)
{
    for (char **caveat = caveats; *caveat; caveat++)
        fprintf(stderr, "pg_lockscope: note: %s\n", *caveat);
    g_strfreev(caveats);
}
