#include "tracer/snapshot/watch.h"

#include <string.h>

#include "analyzer/count/thinning.h"
#include "common/fail.h"
#include "tracer/server/control.h"
#include "tracer/server/integrity.h"
#include "tracer/server/proc.h"
#include "tracer/snapshot/activity.h"
#include "tracer/snapshot/naming.h"

#define SAMPLE_GAP_NS (20 * NS_PER_MS)
/* The gap is at least this many times a sample's cost, so sampling takes about 1% of a CPU. */
#define GAP_PER_COST 100

/* Two profiles are filled, begun this far apart, and the older is shown. */
#define SAMPLES_STAGGER_NS (5 * NS_PER_S)
#define SAMPLE_KEYS "lock,kind,stack,instance,database,relation,query,holder_site"

const struct sample_layout sample_layouts[SAMPLE_ASPECTS] = {
    {"holders", "Holder", "holder_site", 4, "nobody seen: free, with the waiters yet to run"},
    {"instances", "Instance", "instance", 3, UNKNOWN_NAME},
    {"relations", "Relation", "relation,database", 3, "none, or not known"},
    {"queries", "Query", "query", 3, "none"},
    {"stacks", "Stack", "stack", 5, UNKNOWN_NAME},
};

struct watch {
    const struct live *live;
    struct naming *naming;
    struct time_lost *time_lost;
    struct activity_sampler *sampler;
    uint64_t began_ns, sampled_ns, due_ns, cost_ns;
    uint64_t activity_ns[ACTIVITY_CLASSES];
    struct wait_totals totals[NAME_LIMIT];
    struct profile *older, *newer;
    struct snapshot *last;
};

static struct profile *samples_new(void)
{
    struct grouping grouping = grouping_of(SAMPLE_KEYS);
    struct profile *profile = profile_new(&grouping);
    profile->is_detail = true;
    return profile;
}

static void add_sample(struct profile *profile, const GArray *waits, uint64_t weight_ns)
{
    profile->overview.duration_ns += weight_ns;
    for (guint i = 0; i < waits->len; i++) {
        const struct open_wait *wait = wait_at(waits, i);
        struct context context = wait->context;
        if (wait->holders->len)
            context.holder_stack =
                holder_at(wait, g_random_int_range(0, (int)wait->holders->len))->stack;
        profile_add(profile, profile_row(profile, &context), 1, weight_ns, 0);
    }
    profile_thin(profile);
}

/* Returns the waits in progress. */
static GArray *take_sample(struct watch *watch)
{
    uint64_t now = now_ns(), weight_ns = now - watch->sampled_ns, cpu_before_ns = proc_cpu_ns(0);
    activity_sample(watch->sampler, weight_ns, watch->activity_ns);
    uint64_t read_ns;
    g_autoptr(GArray) waiters = waiters_read(watch->live, 0, &read_ns);
    GArray *waits = naming_waits(watch->naming, waiters, read_ns);
    add_sample(watch->older, waits, weight_ns);
    add_sample(watch->newer, waits, weight_ns);

    /* One costly sample, which met new stacks, says little about the next. */
    uint64_t cost_ns = proc_cpu_ns(0) - cpu_before_ns;
    uint64_t gap_ns = MAX(SAMPLE_GAP_NS, GAP_PER_COST * MIN(cost_ns, watch->cost_ns));
    watch->cost_ns = cost_ns;
    watch->sampled_ns = now;
    /* Uneven, so as not to fall in step with anything in the server. */
    watch->due_ns = now + (uint64_t)((double)gap_ns * g_random_double_range(0.5, 1.5));
    naming_look_up(watch->naming, waits, 0);
    return waits;
}

uint64_t watch_sample(struct watch *watch, uint64_t until_ns)
{
    if (now_ns() >= watch->due_ns)
        g_array_unref(take_sample(watch));
    return MIN(watch->due_ns, until_ns);
}

static int by_falling_time(const void *left_row, const void *right_row)
{
    const struct wait_totals *left = &((const struct lock_row *)left_row)->totals;
    const struct wait_totals *right = &((const struct lock_row *)right_row)->totals;
    return compare_numbers(right->wait_ns, left->wait_ns)
               ?: compare_numbers(right->acquisitions, left->acquisitions);
}

static void rank_locks(struct watch *watch, struct snapshot *snapshot, uint64_t now)
{
    uint64_t lost_ns[NAME_LIMIT];
    struct wait_totals totals[NAME_LIMIT];
    time_lost_read(watch->time_lost, watch->live, now, lost_ns);
    live_totals(watch->live, totals);
    g_autoptr(GHashTable) waiting = g_hash_table_new(lock_hash, same_lock);
    for (guint i = 0; i < snapshot->waits->len; i++) {
        struct context *lock = &wait_at(snapshot->waits, i)->context;
        g_hash_table_insert(
            waiting, lock,
            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(waiting, lock)) + 1));
    }

    snapshot->locks = g_array_new(FALSE, FALSE, sizeof(struct lock_row));
    for (uint32_t lock = 0; lock < NAME_LIMIT; lock++) {
        struct wait_totals own = wait_totals_since(totals[lock], watch->totals[lock]);
        own.wait_ns = lost_ns[lock];
        struct lock_row row = {naming_lock(watch->naming, lock), own, 0};
        row.waiting = GPOINTER_TO_UINT(g_hash_table_lookup(waiting, &row.context));
        if (!own.wait_ns && !own.acquisitions && !(row.waiting && row.context.lock))
            continue;
        g_array_append_val(snapshot->locks, row);
        snapshot->wait_ns += own.wait_ns;
    }
    g_array_sort(snapshot->locks, by_falling_time);
    memcpy(watch->totals, totals, sizeof totals);
}

static void describe_server(struct snapshot *snapshot, const struct live *live)
{
    g_autofree char *version = LIVE_TEXT(live, server_version);
    snapshot->overview.server_version = name_intern(version);
    snapshot->overview.unix_time_ns = g_get_real_time() * NS_PER_US;
    snapshot->overview.untracked_processes = live_unseen_processes(live);
    snapshot->overview.blind_spots = live_blind_spots(live);
    snapshot->overview.complete = true;
    snapshot->pid = live->server.pid;
    snapshot->is_recording = live_is_claimed(live, JOB_RECORD);
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        snapshot->strategies[family] = strategies[control_in_force(live, family, 0)].name;
    for (uint32_t lock = 1, count = live_lock_count(live); lock < count; lock++) {
        enum strategy_family family = lock_family_of(live->segment, lock);
        snapshot->own_strategies +=
            control_in_force(live, family, lock) != control_in_force(live, family, 0);
    }
}

/* Adds the names of relations, and what only the snapshot before and the blind spots can tell. */
static void complete_waits(const struct watch *watch, struct snapshot *snapshot)
{
    for (guint i = 0; i < snapshot->waits->len; i++) {
        struct open_wait *wait = wait_at(snapshot->waits, i);
        struct context named = naming_with_relation(watch->naming, wait->context);
        context_keep(&named);
        context_release(&wait->context);
        wait->context = named;

        /* A spinning process changes its sequence at every step. */
        const struct wait_kind_info *kind = context_kind(&wait->context);
        const struct open_wait *before =
            watch->last ? open_waits_find(watch->last->waits, wait) : NULL;
        wait->is_lasting =
            wait->is_steady && before && (kind->spins || before->sequence == wait->sequence);
        wait->may_have_unseen_holder = kind->has_holders && !wait->holders->len &&
                                       overview_misses_holders(&snapshot->overview);
    }
}

static void break_down_samples(const struct watch *watch, struct snapshot *snapshot)
{
    g_autoptr(Profile) named = samples_new();
    g_autoptr(GPtrArray) rows = profile_ranking(watch->older);
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        struct context context = naming_with_relation(watch->naming, row->context);
        profile_add(named, profile_row(named, &context), row->lengths.count, row->wait_ns, 0);
    }
    for (enum sample_aspect aspect = 0; aspect < SAMPLE_ASPECTS; aspect++)
        snapshot->samples[aspect] = breakdown_new(named, sample_layouts[aspect].keys);
    snapshot->sampled_ns = watch->older->overview.duration_ns;
}

struct snapshot *watch_snapshot(struct watch *watch, uint64_t patience_ns)
{
    struct snapshot *snapshot = g_rc_box_new0(struct snapshot);
    snapshot->waits = take_sample(watch);
    uint64_t now = watch->sampled_ns;
    rank_locks(watch, snapshot, now);
    describe_server(snapshot, watch->live);
    snapshot->overview.duration_ns = now - watch->began_ns;
    memcpy(snapshot->overview.activity_ns, watch->activity_ns, sizeof watch->activity_ns);
    memset(watch->activity_ns, 0, sizeof watch->activity_ns);
    watch->began_ns = now;

    naming_look_up(watch->naming, snapshot->waits, patience_ns);
    complete_waits(watch, snapshot);
    snapshot->alerts = alerts_find(snapshot->waits);
    break_down_samples(watch, snapshot);
    if (watch->newer->overview.duration_ns >= SAMPLES_STAGGER_NS) {
        profile_free(watch->older);
        watch->older = watch->newer;
        watch->newer = samples_new();
    }
    g_clear_pointer(&watch->last, snapshot_release);
    watch->last = snapshot;
    return g_rc_box_acquire(snapshot);
}

bool watch_check_server(const struct watch *watch, GError **error)
{
    return proc_is_running(watch->live->server.pid) ||
           fail(error, "the server stopped while it was being watched" HINT "its log says why");
}

bool watch_check_segment(const struct watch *watch, GError **error)
{
    return integrity_check(watch->live, error);
}

struct watch *watch_new(const struct live *live)
{
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){live,
                            naming_new(live),
                            time_lost_new(),
                            activity_sampler_new(live),
                            .older = samples_new(),
                            .newer = samples_new()};
    watch->sampled_ns = now_ns();
    snapshot_release(watch_snapshot(watch, 0));
    return watch;
}

void watch_free(struct watch *watch)
{
    snapshot_release(watch->last);
    profile_free(watch->older);
    profile_free(watch->newer);
    time_lost_free(watch->time_lost);
    activity_sampler_free(watch->sampler);
    naming_free(watch->naming);
    g_free(watch);
}

static void snapshot_clear(void *box)
{
    struct snapshot *snapshot = box;
    g_array_unref(snapshot->locks);
    g_array_unref(snapshot->alerts);
    g_array_unref(snapshot->waits);
    for (enum sample_aspect aspect = 0; aspect < SAMPLE_ASPECTS; aspect++)
        breakdown_free(snapshot->samples[aspect]);
}

void snapshot_release(struct snapshot *snapshot)
{
    g_rc_box_release_full(snapshot, snapshot_clear);
}

const struct lock_row *snapshot_lock(const struct snapshot *snapshot, const struct context *lock)
{
    for (guint i = 0; i < snapshot->locks->len; i++) {
        const struct lock_row *row = &g_array_index(snapshot->locks, struct lock_row, i);
        if (same_lock(&row->context, lock))
            return row;
    }
    return NULL;
}
