#include "analyzer/findings/summary.h"

#include <string.h>

#include "analyzer/filter/filter.h"
#include "common/units.h"

#define HOT_TIMES_EVEN_SHARE 3
#define MOST_EVEN_SHARES 128 /* among thousands of buffers, chance alone would make some hot */
#define HARMLESS_PERCENT 5
#define HARMFUL_WAIT_NS NS_PER_S

const struct aspect_layout aspect_layouts[ASPECTS] = {
    [ASPECT_INSTANCES] = {"instances", "instance", DETAIL_TARGETS},
    [ASPECT_OBJECTS] = {"objects", "object,relation,database", DETAIL_TARGETS},
    [ASPECT_QUERIES] = {"queries", "query,query_id", DETAIL_QUERIES},
    [ASPECT_HOLDERS] = {"holders", "site,holder_site,state", DETAIL_HOLDERS},
    [ASPECT_HOLDER_STACKS] = {"holder_stacks", "holder_stack", DETAIL_HOLDERS},
    [ASPECT_HOLDER_QUERIES] = {"holder_queries", "holder_query", DETAIL_HOLDERS},
};

static bool has_aspect(const struct context *context, enum aspect aspect)
{
    switch (aspect) {
    case ASPECT_INSTANCES:
        return context->target.instance.name;
    case ASPECT_OBJECTS:
        return context->target.object || context->target.relation;
    case ASPECT_QUERIES:
        return context->query || context->query_id;
    case ASPECT_HOLDERS:
        return context->state == STATE_HELD;
    case ASPECT_HOLDER_STACKS:
        return context->holder_stack;
    default:
        return context->holder_query;
    }
}

static void lock_summary_free(void *data)
{
    struct lock_summary *lock = data;
    for (size_t i = 0; i < ASPECTS; i++)
        g_ptr_array_unref(lock->rows[i]);
    g_free(lock);
}

static struct lock_summary *lock_named(struct summary *summary, GHashTable *index, const char *name,
                                       const char *kind)
{
    struct lock_summary wanted = {.all.context = {.lock = name, .kind = kind}};
    struct lock_summary *lock = g_hash_table_lookup(index, &wanted.all.context);
    if (!lock) {
        lock = g_memdup2(&wanted, sizeof wanted);
        for (size_t i = 0; i < ASPECTS; i++)
            lock->rows[i] = g_ptr_array_new();
        g_ptr_array_add(summary->locks, lock);
        g_hash_table_insert(index, &lock->all.context, lock);
    }
    return lock;
}

static GPtrArray *rank_by(struct summary *summary, const struct profile *detail, const char *keys)
{
    struct profile *regrouped = profile_regroup(detail, keys);
    g_ptr_array_add(summary->profiles, regrouped);
    return profile_ranking(regrouped);
}

static void add_aspect(struct summary *summary, const struct profile *profile, enum aspect aspect)
{
    const struct aspect_layout *layout = &aspect_layouts[aspect];
    summary->breakdowns[aspect] = breakdown_new(profile->details[layout->detail], layout->keys);
    for (guint i = 0; i < summary->locks->len; i++) {
        struct lock_summary *lock = summary->locks->pdata[i];
        const GPtrArray *rows = breakdown_rows(summary->breakdowns[aspect], &lock->all.context);
        for (guint place = 0; place < rows->len; place++) {
            struct row *row = rows->pdata[place];
            if (!has_aspect(&row->context, aspect))
                continue;
            g_ptr_array_add(lock->rows[aspect], row);
            if (aspect == ASPECT_HOLDERS) {
                lock->held_ns += row->wait_ns;
                summary->total.held_ns += row->wait_ns;
            }
        }
    }
}

/* LWLockWaitForVar and LWLockAcquireOrWait wait for the holder to finish, and take no lock. */
static bool ends_without_lock(const struct context *context)
{
    return context->mode == mode_name(KIND_LWLOCK, MODE_UNTIL_FREE) ||
           (context->stack && strcmp(context->stack->frames[0], "LWLockAcquireOrWait") == 0);
}

static void add_exact(struct summary *summary, GHashTable *index, const struct profile *profile)
{
    for (guint i = 0; i < profile->exact_totals->len; i++) {
        const struct exact_totals *more =
            &g_array_index(profile->exact_totals, struct exact_totals, i);
        struct lock_summary *lock = lock_named(summary, index, more->lock, more->kind);
        lock->exact.waits += more->waits;
        lock->exact.acquisitions += more->acquisitions;
        lock->exact.hold_ns = lock->exact.hold_ns ?: more->hold_ns;
        lock->requests += more->acquisitions;
    }
    g_autoptr(GPtrArray) rows =
        rank_by(summary, profile->details[DETAIL_TARGETS], LOCK_KEYS ",mode,stack");
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        struct lock_summary *lock =
            lock_named(summary, index, row->context.lock, row->context.kind);
        if (lock->requests && ends_without_lock(&row->context))
            lock->requests += row->lengths.count - row->unfinished;
    }
    /* A request that is still waiting may not have been counted as an acquisition yet. */
    for (guint i = 0; i < summary->locks->len; i++) {
        struct lock_summary *lock = summary->locks->pdata[i];
        if (lock->requests)
            lock->requests = MAX(lock->requests, summary_contended(lock));
    }
}

bool row_is_of_others(const struct row *row)
{
    return g_strcmp0(g_quark_to_string(row->context.target.instance.name), OTHERS_NAME) == 0;
}

static void judge_spread(struct lock_summary *lock, const struct filter *filter)
{
    const GPtrArray *instances = lock->rows[ASPECT_INSTANCES];
    uint64_t known_ns = 0, hottest_ns = 0;
    for (guint i = 0; i < instances->len; i++) {
        const struct row *row = instances->pdata[i];
        known_ns += row->wait_ns;
        lock->partitions = MAX(lock->partitions, row->context.target.partitions);
        if (!row_is_of_others(row))
            hottest_ns = MAX(hottest_ns, row->wait_ns);
    }
    uint64_t count = MAX(lock->partitions, instances->len);
    if (known_ns <= lock->all.wait_ns / 2 || !filter_keeps_whole_locks(filter))
        lock->spread = SPREAD_UNKNOWN;
    else if (hottest_ns > (count == 2 ? known_ns / 4 * 3 : known_ns / 2))
        lock->spread = SPREAD_ONE_HOT;
    else if (hottest_ns / HOT_TIMES_EVEN_SHARE > known_ns / CLAMP(count, 1, MOST_EVEN_SHARES))
        lock->spread = SPREAD_SOME_HOT;
    else
        lock->spread = SPREAD_EVEN;
}

/* A spinlock has a name for each place that takes it. A cache line lists it once, by the heaviest.
 */
static bool line_has(const GPtrArray *line, uint64_t address)
{
    for (guint i = 0; i < line->len; i++)
        if (((const struct row *)line->pdata[i])->context.target.address == address)
            return true;
    return false;
}

static void find_cache_lines(struct summary *summary, const struct profile *profile)
{
    uint64_t bytes = profile->overview.cache_line_bytes;
    g_autoptr(GPtrArray) rows =
        rank_by(summary, profile->details[DETAIL_TARGETS], LOCK_KEYS ",address");
    g_autoptr(GHashTable) lines =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; bytes && i < rows->len; i++) {
        struct row *row = rows->pdata[i];
        const struct target *target = &row->context.target;
        if (!target->address)
            continue;
        void *number = GSIZE_TO_POINTER(target->address / bytes);
        GPtrArray *line = g_hash_table_lookup(lines, number);
        if (!line) {
            line = g_ptr_array_new();
            g_hash_table_insert(lines, number, line);
        }
        if (line_has(line, target->address))
            continue;
        g_ptr_array_add(line, row);
        if (line->len == 2)
            g_ptr_array_add(summary->cache_lines, g_ptr_array_ref(line));
    }
}

struct summary *summary_new(const struct profile *profile)
{
    struct summary *summary = g_new0(struct summary, 1);
    summary->locks = g_ptr_array_new_with_free_func(lock_summary_free);
    summary->profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    summary->cache_lines = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

    g_autoptr(GHashTable) index = g_hash_table_new(lock_hash, same_lock);
    g_autoptr(GPtrArray) locks = rank_by(summary, profile->details[DETAIL_QUERIES], LOCK_KEYS);
    for (guint i = 0; i < locks->len; i++) {
        const struct row *row = locks->pdata[i];
        lock_named(summary, index, row->context.lock, row->context.kind)->all = *row;
        row_merge(&summary->total.all, row);
    }
    add_exact(summary, index, profile);
    for (enum aspect aspect = 0; aspect < ASPECTS; aspect++)
        add_aspect(summary, profile, aspect);
    for (guint i = 0; i < summary->locks->len; i++)
        judge_spread(summary->locks->pdata[i], profile->overview.filter);
    find_cache_lines(summary, profile);
    return summary;
}

void summary_free(struct summary *summary)
{
    g_ptr_array_unref(summary->locks);
    g_ptr_array_unref(summary->cache_lines);
    g_ptr_array_unref(summary->profiles);
    for (enum aspect aspect = 0; aspect < ASPECTS; aspect++)
        breakdown_free(summary->breakdowns[aspect]);
    g_free(summary);
}

/* One stuck process is a small share of a busy server, and still a problem. */
bool profile_acquits_locks(const struct profile *profile)
{
    const struct overview *overview = &profile->overview;
    uint64_t longest_ns = profile->longest_wait.wait_ns;
    for (guint i = 0; i < profile->unfinished_waits->len; i++)
        longest_ns = MAX(longest_ns,
                         g_array_index(profile->unfinished_waits, struct single_wait, i).wait_ns);
    return longest_ns < HARMFUL_WAIT_NS && !overview_misses_waits(overview) &&
           !filter_picks_waits(overview->filter) &&
           overview_locked_ns(overview) < overview_active_ns(overview) / 100 * HARMLESS_PERCENT;
}
