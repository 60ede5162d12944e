/* The one list of what could not be seen, which every view and format prints. */
#include "analyzer/filter/filter.h"
#include "analyzer/formats/json.h"
#include "common/units.h"

static const struct {
    enum blind_spot bit;
    const char *name, *sentence;
} spots[] = {
    {BLIND_UNKNOWN_VERSION, "unknown_version",
     "This version of PostgreSQL is unknown to the library. Waits on any path that it has added "
     "are missing, and queries, objects and activity are left out."},
    {BLIND_HEADER_SPINS, "header_spins",
     "This build has inlined perform_spin_delay, so spins on buffer headers and on LWLocks' wait "
     "lists are missing."},
    {BLIND_SPINLOCKS, "spinlock_waits",
     "This build has inlined s_lock, so spinlock waits may be missing, and pass strategies by."},
    {BLIND_LWLOCK_WAITS, "lwlock_waits",
     "This build has inlined the taking of LWLocks, so some waits for them are missing, and pass "
     "strategies by."},
    {BLIND_LWLOCK_HOLDS, "lwlock_holds",
     "This build takes or releases some LWLocks unseen, so holders, hold times and counts of "
     "acquisitions are left out."},
    {BLIND_THREADS, "threads",
     "An extension's threads have waited for locks. Those waits are missing."},
    {BLIND_FULL_NAME_TABLE, "full_name_table",
     "The library has no room for more names. Further locks are counted together as [other "
     "LWLocks] or [other spinlocks], and further frames and backend types are unknown."},
    {BLIND_OLDER_LIBRARY, "older_library",
     "The server runs an older library than this tool's, and lacks its fixes until it restarts."},
};

json_t *blind_spots_json(uint64_t blind_spots)
{
    json_t *names = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(spots); i++)
        if (blind_spots & spots[i].bit)
            json_array_append_new(names, json_string(spots[i].name));
    return names;
}

bool overview_misses_waits(const struct overview *overview)
{
    return overview->untracked_processes ||
           overview->blind_spots & ~(BLIND_FULL_NAME_TABLE | BLIND_OLDER_LIBRARY);
}

bool overview_misses_holders(const struct overview *overview)
{
    return overview->untracked_processes || overview->blind_spots & BLIND_LWLOCK_HOLDS;
}

GStrv overview_caveats(const struct overview *overview)
{
    GPtrArray *caveats = g_ptr_array_new();
    filter_tell(overview->filter, caveats);
    for (size_t i = 0; i < G_N_ELEMENTS(spots); i++)
        if (overview->blind_spots & spots[i].bit)
            g_ptr_array_add(caveats, g_strdup(spots[i].sentence));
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
        g_ptr_array_add(caveats, g_strdup("There are gaps in which nothing was recorded. They do "
                                          "not count as recorded time."));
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
            g_strdup_printf("The waits and holds of %s without a slot or the library are missing. "
                            "`pg_lockscope attach` names those that still run.",
                            count_of(overview->untracked_processes, "process", "processes").text));
    if (overview->lost_releases)
        g_ptr_array_add(
            caveats,
            g_strdup_printf("The recording lost %s, so some holders are unknown.",
                            count_of(overview->lost_releases, "release", "releases").text));
    if (overview->has_folded_stacks)
        g_ptr_array_add(
            caveats,
            g_strdup("There are too many stacks to keep apart, so " OTHERS_NAME
                     " stands for the lightest, and a finding may be missing. Totals are exact."));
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

json_t *caveats_json(GStrv caveats)
{
    json_t *list = json_array();
    for (char **caveat = caveats; *caveat; caveat++)
        json_array_append_new(list, json_string(*caveat));
    g_strfreev(caveats);
    return list;
}
