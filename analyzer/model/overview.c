#include "analyzer/model/overview.h"

#include "analyzer/symbols/intern.h"
#include "common/units.h"

uint64_t overview_active_ns(const struct overview *overview)
{
    uint64_t active_ns = 0;
    for (size_t i = 0; i < ACTIVITY_CLASSES; i++)
        active_ns += overview->activity_ns[i];
    return active_ns;
}

uint64_t overview_locked_ns(const struct overview *overview)
{
    return overview->activity_ns[ACTIVITY_LWLOCK] + overview->activity_ns[ACTIVITY_SPINLOCK];
}

uint64_t overview_recorded_ns(const struct overview *overview, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t ns = to_ns - from_ns;
    for (size_t i = 0; i < overview->gap_count; i++)
        ns -= range_overlap(overview->gaps[i], from_ns, to_ns);
    return ns;
}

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
     "This build has inlined s_lock, so spinlock waits may be missing, and strategies may not "
     "apply to them."},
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
    struct words waits = count_of(overview->lost_waits, "wait", "waits");
    struct words releases = count_of(overview->lost_releases, "release", "releases");
    struct words processes = count_of(overview->untracked_processes, "process", "processes");
    const struct {
        bool applies;
        const char *sentence[3]; /* in pieces */
    } table[] = {
        {overview->damage,
         {"The trace is damaged, and what follows the damage is missing (", overview->damage,
          ")."}},
        {overview->saved_after,
         {"The flight recorder saved this after ", overview->saved_after, "."}},
        {overview->lacks_earlier_parts,
         {"The recording began earlier: its older parts were dropped, or are not among those "
          "read."}},
        {overview->has_gaps,
         {"There are gaps in which nothing was recorded. They do not count as recorded time."}},
        {overview->lost_waits, {"The recording lost ", waits.text, ", which no row counts."}},
        {overview->lttng_losses,
         {"LTTng dropped events, so more waits may be lost, and some are counted as unknown."}},
        {overview->untracked_processes,
         {"The waits and holds of ", processes.text,
          " without a slot or the library are missing. `pg_lockscope attach` names those that "
          "still run."}},
        {overview->lost_releases,
         {"The recording lost ", releases.text, ", so some holders are unknown."}},
        {overview->has_folded_stacks,
         {"There are too many stacks to keep apart, so " OTHERS_NAME
          " stands for the lightest, and a finding may be missing. Totals are exact."}},
        {overview->has_damaged_names,
         {"The trace's " SCHEMA_NAMES_FILE
          " is unreadable, so relations and databases are numbers."}},
        {overview->has_raw_queries,
         {"Queries are raw: their literals and comments are in the trace and in its reports."}},
        {overview->ended_because && overview->complete,
         {"The recording ended early, because ", overview->ended_because, "."}},
        {overview->ended_because && !overview->complete,
         {"The recording ended early and lacks its last waits, because ", overview->ended_because,
          "."}},
        {!overview->ended_because && !overview->complete && !overview->damage,
         {"The trace has no end: the recorder was killed or is still running, and the last waits "
          "are missing."}},
    };

    g_autoptr(GStrvBuilder) caveats = g_strv_builder_new();
    for (guint i = 0; overview->filter_notes && i < overview->filter_notes->len; i++)
        g_strv_builder_add(caveats, overview->filter_notes->pdata[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(spots); i++)
        if (overview->blind_spots & spots[i].bit)
            g_strv_builder_add(caveats, spots[i].sentence);
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        const char *const *pieces = table[i].sentence;
        g_autofree char *sentence = g_strconcat(pieces[0], pieces[1], pieces[2], NULL);
        if (table[i].applies)
            g_strv_builder_add(caveats, sentence);
    }
    return g_strv_builder_end(caveats);
}

json_t *caveats_json(GStrv caveats)
{
    json_t *list = json_array();
    for (char **caveat = caveats; *caveat; caveat++)
        json_array_append_new(list, json_string(*caveat));
    g_strfreev(caveats);
    return list;
}
