#include "tracer/lttng/section.h"

#include <unistd.h>

#include "common/units.h"
#include "tracer/lttng/drain.h"
#include "tracer/lttng/provider.h"
#include "tracer/lttng/unfinished.h"
#include "tracer/server/control.h"
#include "tracer/server/integrity.h"
#include "tracer/snapshot/activity.h"
#include "tracer/snapshot/totals.h"

/* How long a process that is stalled in a release may hold back the settled time. */
#define LONGEST_RELEASE_NS (2 * NS_PER_S)

#define ACTIVITY_INTERVAL_NS (5 * NS_PER_MS)

struct losses {
    uint64_t waits, wait_ns, releases;
};

static const struct live *live;
static struct begin_event begin;
static uint32_t recording;
static uint64_t lost_waits_at_start, uncovered;

/* As of the section's beginning. */
static struct wait_totals earlier_totals[NAME_LIMIT];
static struct losses earlier_losses;

static struct activity_sampler *sampler;
static uint64_t activity_ns[ACTIVITY_CLASSES], sampled_ns;

static struct losses count_losses(void)
{
    struct losses losses = {0};
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        const struct ring *ring = &live->segment->spaces[index].slot.ring;
        losses.waits += PEEK(ring->lost_waits);
        losses.wait_ns += PEEK(ring->lost_wait_ns);
        losses.releases += PEEK(ring->lost_releases);
    }
    return losses;
}

/* Call it after reading from the segment, and before tracing what was read. */
static bool is_corrupted(void)
{
    uint32_t in_force = PEEK(live->segment->controls.recording);
    drained.is_corrupted =
        drained.is_corrupted || (in_force && in_force != recording) || !integrity_check(live, NULL);
    return drained.is_corrupted;
}

static void mark_checkpoint(bool is_new_section)
{
    static uint64_t marked_start_ns, marked_end_ns;
    uint64_t start_ns = atomic_load(&live->segment->checkpoint_start_ns);
    uint64_t end_ns = atomic_load(&live->segment->checkpoint_end_ns);
    if (MAX(start_ns, end_ns) > now_ns())
        return;
    if (end_ns < start_ns)
        end_ns = 0;
    bool is_news = is_new_section || start_ns != marked_start_ns || end_ns != marked_end_ns;
    if (is_news && start_ns && (end_ns == 0 || end_ns >= begin.time_ns))
        TRACE(checkpoint, start_ns, end_ns);
    marked_start_ns = start_ns;
    marked_end_ns = end_ns;
}

/* The strategies that the trace has so far. Lock 0 is the default, and NO_STRATEGY follows it. */
static enum strategy marked[FAMILY_COUNT][NAME_LIMIT];
static uint32_t marked_version;
static uint64_t next_deadline_ns;

static void mark_strategy(uint64_t now, enum strategy_family family, uint32_t lock,
                          enum strategy strategy)
{
    uint32_t id = dictionary_lock(dictionary, lock);
    TRACE(strategy, now, family, id, strategies[strategy].name);
}

static void mark_changed_strategies(uint64_t now)
{
    const struct settings *settings = &live->segment->settings;
    uint32_t version = atomic_load(&settings->version);
    if (version == marked_version && now < next_deadline_ns)
        return;
    marked_version = version;
    next_deadline_ns = UINT64_MAX;

    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        enum strategy usual = settings_strategy(settings, family, 0, now, &next_deadline_ns);
        if (usual != marked[family][0])
            mark_strategy(now, family, 0, marked[family][0] = usual);
    }
    for (uint32_t lock = 1, count = live_lock_count(live); lock < count; lock++) {
        enum strategy_family family = lock_family_of(live->segment, lock);
        if (family == NO_FAMILY)
            continue;
        enum strategy strategy = settings_strategy(settings, family, lock, now, &next_deadline_ns);
        enum strategy own = strategy == marked[family][0] ? NO_STRATEGY : strategy;
        if (own != marked[family][lock])
            mark_strategy(now, family, lock, strategy);
        marked[family][lock] = own;
    }
}

static void mark_all_strategies(uint64_t now)
{
    for (uint32_t lock = 0; lock < NAME_LIMIT; lock++)
        marked[FAMILY_LWLOCK][lock] = marked[FAMILY_SPINLOCK][lock] = NO_STRATEGY;
    next_deadline_ns = 0;
    mark_changed_strategies(now);
}

static void mark_blind_spots(void)
{
    uint32_t bits = live_blind_spots(live);
    if (bits)
        TRACE(blind_spots, bits);
}

void section_begin(void)
{
    if (drained.is_corrupted)
        return;
    dictionary_forget(dictionary);
    traced_bytes = 0;
    begin.unix_time_ns = g_get_real_time() * NS_PER_US - (now_ns() - begin.time_ns);
    trace_event(&(struct event){EVENT_BEGIN, .begin = begin});
    mark_blind_spots();
    struct wait_totals baseline = wait_totals_sum(earlier_totals);
    TRACE(baseline, baseline.waits, baseline.wait_ns);
    mark_all_strategies(begin.time_ns);
    mark_checkpoint(true);
}

void sections_start(const struct live *server, bool raw_queries)
{
    live = server;
    uncovered = live_unseen_processes(live);
    sampler = activity_sampler_new(live);
    drain_start(live, raw_queries);
    recording = g_random_int() | 1;
    begin = (struct begin_event){
        .format_version = SCHEMA_VERSION,
        .recording = (uint64_t)g_random_int() << 31 ^ recording,
        .host = g_get_host_name(),
        .server_version = LIVE_TEXT(live, server_version),
        .cpus = sysconf(_SC_NPROCESSORS_ONLN),
        .time_ns = sampled_ns = now_ns(),
        .threshold_ns = LONG_WAIT_NS,
        .cache_line_bytes = MAX(sysconf(_SC_LEVEL1_DCACHE_LINESIZE), 0),
        .raw_queries = raw_queries,
    };
    earlier_losses = count_losses();
    lost_waits_at_start = earlier_losses.waits;
    live_totals(live, earlier_totals);
    live_switch_recording(live, recording, raw_queries);
    section_begin();
}

uint64_t section_age_ns(void)
{
    return now_ns() - begin.time_ns;
}

void section_sample_activity(void)
{
    uint64_t now = now_ns();
    mark_changed_strategies(now);
    mark_checkpoint(false);
    if (now - sampled_ns >= ACTIVITY_INTERVAL_NS) {
        activity_sample(sampler, now - sampled_ns, activity_ns);
        sampled_ns = now;
    }
}

/* Up to when the trace is complete; see the `progress` event in tracer/event_table.h. */
struct horizon {
    uint64_t time_ns, settled_ns, open_since_ns, oldest_open_ns;
};

/* Whatever the slots do not show as under way is in the rings, which are emptied afterwards. */
static struct horizon drain_to_horizon(void)
{
    uint64_t now = now_ns();
    struct horizon horizon = {now, now, now - LAST_RECORDS_US * NS_PER_US, 0};
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        uint64_t releasing_ns = atomic_load(&live->segment->spaces[index].slot.releasing_since_ns);
        if (now - MIN(now, releasing_ns) < LONGEST_RELEASE_NS)
            horizon.settled_ns = MIN(horizon.settled_ns, releasing_ns);
        struct current_wait wait;
        if (!live_current_wait(live, index, &wait) || wait.times.start_ns > now)
            continue;
        horizon.open_since_ns = MIN(horizon.open_since_ns, wait.times.start_ns);
        if (wait.state == WAIT_OPEN)
            horizon.oldest_open_ns = MAX(horizon.oldest_open_ns, now - wait.times.start_ns);
    }
    drain_rings();
    return horizon;
}

static struct progress mark_progress(struct horizon horizon, bool is_final)
{
    struct losses losses = count_losses();
    uint64_t untracked = MAX(PEEK(live->segment->untracked_processes), uncovered);
    if (is_corrupted())
        return (struct progress){.time_ns = horizon.time_ns, .waits = drained.waits};
    mark_checkpoint(false);
    mark_blind_spots();
    struct event *activity = EVENT_OF(activity, .time_ns = horizon.time_ns);
    memcpy(event_field(activity, 1), activity_ns, sizeof activity_ns);
    trace_event(activity);
    memset(activity_ns, 0, sizeof activity_ns);
    /* Untracked processes count from the server's start: those from before may still be running. */
    TRACE(progress, horizon.time_ns, losses.waits - earlier_losses.waits,
          losses.wait_ns - earlier_losses.wait_ns, losses.releases - earlier_losses.releases,
          untracked, horizon.settled_ns, horizon.open_since_ns, is_final);
    if (is_final) {
        earlier_losses = losses;
        begin.section++;
        begin.time_ns = horizon.time_ns;
    }
    return (struct progress){horizon.time_ns, drained.waits, losses.waits - lost_waits_at_start,
                             horizon.oldest_open_ns};
}

struct progress section_mark_progress(void)
{
    if (begin.raw_queries)
        live_renew_raw_queries(live);
    trace_crashed_waits(live);
    return mark_progress(drain_to_horizon(), false);
}

static void trace_totals(const struct wait_totals totals[NAME_LIMIT])
{
    if (is_corrupted())
        return;
    for (uint32_t lock = 0; lock < NAME_LIMIT; lock++) {
        struct wait_totals own = wait_totals_since(totals[lock], earlier_totals[lock]);
        if (!own.waits && !own.acquisitions)
            continue;
        earlier_totals[lock] = totals[lock];
        uint32_t id = dictionary_lock(dictionary, lock);
        TRACE(totals, id, own.waits, own.wait_ns, own.acquisitions, wait_totals_mean_hold_ns(own));
    }
}

void section_end(bool with_unfinished_waits)
{
    struct wait_totals totals[NAME_LIMIT];
    live_totals(live, totals);
    struct horizon horizon = drain_to_horizon();
    if (with_unfinished_waits) {
        struct unfinished unfinished = unfinished_read(live, 0);
        unfinished_trace(&unfinished, false);
        horizon.time_ns = unfinished.time_ns;
    }
    trace_totals(totals);
    mark_progress(horizon, true);
}

struct progress sections_finish(void)
{
    trace_crashed_waits(live);
    /* The counters and the slots first, and quickly, since the server goes on changing them. */
    struct wait_totals totals[NAME_LIMIT];
    live_switch_recording(live, 0, false);
    live_totals(live, totals);
    struct unfinished unfinished = unfinished_read(live, 0);
    uint64_t end_ns = unfinished.time_ns;

    g_usleep(LAST_RECORDS_US);
    drain_rings();
    unfinished_trace(&unfinished, true);
    if (!is_corrupted())
        trace_unsampled(live, recording, end_ns);
    trace_totals(totals);
    return mark_progress((struct horizon){end_ns, end_ns, end_ns, 0}, true);
}
