#include "analyzer/words.h"

#include <inttypes.h>

#include "analyzer/blind_spots.h"
#include "analyzer/filter.h"

struct words words_printf(const char *format, ...)
{
    struct words words;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(words.text, sizeof words.text, format, arguments);
    va_end(arguments);
    return words;
}

struct words count_format(uint64_t count)
{
    struct words tail = {""};
    for (; count >= 1000; count /= 1000)
        tail = words_printf(",%03" PRIu64 "%s", count % 1000, tail.text);
    return words_printf("%" PRIu64 "%s", count, tail.text);
}

struct words count_of(uint64_t count, const char *singular, const char *plural)
{
    return words_printf("%s %s", count_format(count).text, count == 1 ? singular : plural);
}

struct words share_format(uint64_t part, uint64_t whole, int decimals)
{
    return words_printf("%.*f%%", decimals, whole ? 100.0 * (double)part / (double)whole : 0.0);
}

GStrv overview_caveats(const struct overview *overview)
{
    GPtrArray *caveats = g_ptr_array_new();
    filter_tell(overview->filter, caveats);
    blind_spots_tell(overview->blind_spots, caveats);
    if (overview->damage)
        g_ptr_array_add(
            caveats,
            g_strdup_printf("The trace is damaged, and what follows the damage is missing (%s).",
                            overview->damage));
    if (overview->saved_after)
        g_ptr_array_add(caveats, g_strdup_printf("The flight recorder saved this after %s.",
                                                 overview->saved_after));
    if (overview->lacks_earlier_parts)
        g_ptr_array_add(caveats, g_strdup("The recording began earlier: its older parts were "
                                          "dropped, or are not among those read."));
    if (overview->has_gaps)
        g_ptr_array_add(
            caveats,
            g_strdup("There are gaps between the parts, which do not count as recorded time."));
    if (overview->lost_waits)
        g_ptr_array_add(caveats,
                        g_strdup_printf("The recording lost %s, which no row counts.",
                                        count_of(overview->lost_waits, "wait", "waits").text));
    if (overview->lttng_losses)
        g_ptr_array_add(caveats, g_strdup("LTTng dropped events, so more waits may be lost, and "
                                          "some are counted as unknown."));
    if (overview->untracked_processes)
        g_ptr_array_add(
            caveats,
            g_strdup_printf("The waits of %s without a slot or the library are missing.",
                            count_of(overview->untracked_processes, "process", "processes").text));
    if (overview->lost_releases)
        g_ptr_array_add(
            caveats,
            g_strdup_printf("The recording lost %s, so some holders are unknown.",
                            count_of(overview->lost_releases, "release", "releases").text));
    if (overview->has_damaged_names)
        g_ptr_array_add(caveats,
                        g_strdup("The trace's " SCHEMA_NAMES_FILE
                                 " is unreadable, so relations and databases are numbers."));
    if (overview->has_raw_queries)
        g_ptr_array_add(caveats, g_strdup("Queries are raw: their literals and comments are in the "
                                          "trace and in its reports."));
    if (overview->ended_because)
        g_ptr_array_add(caveats,
                        g_strdup_printf("The recording ended early%s, because %s.",
                                        overview->complete ? "" : " and lacks its last waits",
                                        overview->ended_because));
    else if (!overview->complete && !overview->damage)
        g_ptr_array_add(caveats, g_strdup("The trace has no end: the recorder was killed or is "
                                          "still running, and the last waits are missing."));
    g_ptr_array_add(caveats, NULL);
    return (GStrv)g_ptr_array_free(caveats, FALSE);
}
