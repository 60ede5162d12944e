#include "analyzer/replay.h"

#include "analyzer/definitions.h"
#include "common/fail.h"

struct replay {
    struct profile *profile;
    struct overview *overview;
    struct definitions *definitions;
    struct feed *feed;
    bool has_begun, has_open_gaps;
    uint64_t begin_ns;
    uint64_t ring_lost_waits, discarded_events;
    uint64_t active_ns, beaten, acquisitions; /* summed only to see that any part of them fits */
    GError **error;
};

struct replay *replay_new(struct profile *profile, const struct catalog *catalog)
{
    struct replay replay = {
        .profile = profile,
        .overview = &profile->overview,
        .definitions = definitions_new(catalog, &profile->grouping),
        .feed = feed_new(profile),
    };
    return g_memdup2(&replay, sizeof replay);
}

void replay_free(struct replay *replay)
{
    feed_free(replay->feed);
    definitions_free(replay->definitions);
    g_free(replay);
}

/* Numbers that end in a report must fit JSON's signed integers. */
static bool check_size(struct replay *replay, bool fits)
{
    return fits || fail_damaged(replay->error, "it holds an impossible count or time");
}

static bool add_checked(struct replay *replay, uint64_t *sum, uint64_t more)
{
    return check_size(replay, g_uint64_checked_add(sum, *sum, more) && *sum <= INT64_MAX);
}

static bool reach_time(struct replay *replay, uint64_t time_ns)
{
    if (time_ns > replay->begin_ns)
        replay->overview->duration_ns =
            MAX(replay->overview->duration_ns, time_ns - replay->begin_ns);
    return check_size(replay, time_ns <= INT64_MAX);
}

static bool count_lost(struct replay *replay)
{
    replay->overview->lost_waits = replay->discarded_events;
    return add_checked(replay, &replay->overview->lost_waits, replay->ring_lost_waits);
}

static bool on_begin(struct replay *replay, const struct event *event)
{
    if (replay->has_begun)
        return fail_damaged(replay->error, "it begins twice");
    replay->has_begun = true;
    replay->begin_ns = event->begin.time_ns;
    feed_begin(replay->feed, replay->begin_ns);
    struct overview *overview = replay->overview;
    overview->host = name_intern(event->begin.host);
    overview->server_version = name_intern(event->begin.server_version);
    overview->has_raw_queries = event->begin.raw_queries;
    return add_checked(replay, &overview->cpus, event->begin.cpus) &&
           add_checked(replay, &overview->cache_line_bytes, event->begin.cache_line_bytes) &&
           add_checked(replay, &overview->unix_time_ns, event->begin.unix_time_ns) &&
           add_checked(replay, &overview->threshold_ns, event->begin.threshold_ns);
}

static bool on_progress(struct replay *replay, const struct event *event)
{
    struct overview *overview = replay->overview;
    overview->complete = event->progress.final;
    overview->lost_wait_ns = event->progress.lost_wait_ns;
    overview->untracked_processes = event->progress.untracked_processes;
    if (event->progress.lost_releases != overview->lost_releases)
        feed_losing(replay->feed, replay->has_open_gaps);
    feed_progress(replay->feed, event->progress.time_ns, event->progress.settled_ns,
                  event->progress.open_since_ns);
    overview->lost_releases = event->progress.lost_releases;
    replay->ring_lost_waits = event->progress.lost_waits;
    return check_size(replay, (overview->lost_wait_ns | overview->untracked_processes |
                               overview->lost_releases) <= INT64_MAX) &&
           count_lost(replay) && reach_time(replay, event->progress.time_ns);
}

static bool on_activity(struct replay *replay, const struct event *event)
{
    for (size_t i = 0; i < SCHEMA_DOINGS; i++) {
        if (!add_checked(replay, &replay->active_ns, event->activity.ns[i]))
            return false;
        replay->overview->activity_ns[i] += event->activity.ns[i];
    }
    return true;
}

static bool on_discarded(struct replay *replay, const struct event *event)
{
    replay->overview->lttng_losses += event->discarded.count > 0;
    definitions_distrust(replay->definitions);
    replay->has_open_gaps = event->discarded.open_gaps > 0;
    feed_losing(replay->feed, replay->has_open_gaps);
    return add_checked(replay, &replay->discarded_events, event->discarded.count) &&
           count_lost(replay);
}

static bool on_definition(struct replay *replay, const struct event *event)
{
    return definitions_add(replay->definitions, event, replay->error);
}

static bool on_wait(struct replay *replay, const struct event *event)
{
    uint64_t end_ns = event->wait.start_ns;
    struct amount amount = {
        .count = 1,
        .wait_ns = event->wait.wait_ns,
        .sleep_ns = MIN(event->wait.sleep_ns, event->wait.wait_ns),
        .beaten = event->wait.beaten,
        .unfinished = event->type == EVENT_UNFINISHED_WAIT,
    };
    amount.woken_ns = MIN(event->wait.woken_ns, amount.sleep_ns);
    struct fed_waits wait = {
        .amount = amount,
        .was_queued = event->type == EVENT_QUEUED_WAIT || event->wait.was_queued,
        .start_ns = event->wait.start_ns,
        .last_woken_ns = MIN(event->wait.last_woken_ns, amount.woken_ns),
    };
    struct party *waiter =
        definitions_party(replay->definitions, event->wait.context, replay->error);
    return waiter && add_checked(replay, &end_ns, amount.wait_ns) && reach_time(replay, end_ns) &&
           add_checked(replay, &replay->beaten, amount.beaten) &&
           check_size(replay, feed_waits(replay->feed, waiter, &wait));
}

static bool on_release(struct replay *replay, const struct event *event)
{
    struct party *releaser =
        definitions_party(replay->definitions, event->release.context, replay->error);
    if (releaser)
        feed_release(replay->feed, releaser, event->release.address, event->release.time_ns);
    return releaser != NULL;
}

static bool on_short_waits(struct replay *replay, const struct event *event)
{
    struct amount amount = {.count = event->short_waits.count,
                            .wait_ns = event->short_waits.wait_ns};
    if (amount.count == 0 && amount.wait_ns == 0)
        return true;
    struct party *waiter =
        definitions_party(replay->definitions, event->short_waits.context, replay->error);
    return waiter && reach_time(replay, event->short_waits.time_ns) &&
           check_size(replay,
                      amount.count > 0 &&
                          feed_waits(replay->feed, waiter,
                                     &(struct fed_waits){.amount = amount,
                                                         .is_sample = true,
                                                         .start_ns = event->short_waits.time_ns}));
}

static bool on_totals(struct replay *replay, const struct event *event)
{
    struct defined_lock *lock =
        definitions_lock(replay->definitions, event->totals.lock, replay->error);
    if (!lock)
        return false;
    GArray *all = replay->profile->exact_totals;
    if (!lock->totals_place)
        lock->totals_place = g_array_set_size(all, all->len + 1)->len;
    struct exact_totals *totals = &g_array_index(all, struct exact_totals, lock->totals_place - 1);
    struct overview *overview = replay->overview;
    overview->has_exact = true;
    overview->exact_waits -= totals->waits;
    overview->exact_wait_ns -= totals->wait_ns;
    replay->acquisitions -= totals->acquisitions;
    *totals = (struct exact_totals){
        .lock = lock->name,
        .kind = lock->name ? kind_name(lock->kind) : NULL,
        .waits = event->totals.waits,
        .wait_ns = event->totals.wait_ns,
        .acquisitions = event->totals.acquisitions,
        .hold_ns = event->totals.hold_ns,
    };
    return add_checked(replay, &overview->exact_waits, totals->waits) &&
           add_checked(replay, &overview->exact_wait_ns, totals->wait_ns) &&
           add_checked(replay, &replay->acquisitions, totals->acquisitions) &&
           check_size(replay, totals->hold_ns <= INT64_MAX);
}

static bool on_strategy(struct replay *replay, const struct event *event)
{
    const struct defined_lock *lock =
        definitions_lock(replay->definitions, event->strategy.lock, replay->error);
    if (!lock || !reach_time(replay, event->strategy.time_ns))
        return false;
    struct strategy_mark mark = {
        .after_ns = event->strategy.time_ns - MIN(event->strategy.time_ns, replay->begin_ns),
        .kind =
            kind_name(event->strategy.kind == SCHEMA_SPINLOCK ? SCHEMA_SPINLOCK : SCHEMA_LWLOCK),
        .lock = lock->name,
        .strategy = name_intern(event->strategy.name) ?: name_intern(UNKNOWN_NAME),
    };
    g_array_append_val(replay->profile->strategy_marks, mark);
    return true;
}

/* A checkpoint is given again in each section that it runs in, and when it has ended. */
static bool on_checkpoint(struct replay *replay, const struct event *event)
{
    uint64_t start_ns = event->checkpoint.start_ns, end_ns = event->checkpoint.end_ns;
    struct checkpoint_mark mark = {.from_ns = start_ns - MIN(start_ns, replay->begin_ns)};
    mark.to_ns = end_ns ? MAX(end_ns - MIN(end_ns, replay->begin_ns), mark.from_ns) : STILL_RUNNING;
    GArray *all = replay->profile->checkpoints;
    if (all->len &&
        g_array_index(all, struct checkpoint_mark, all->len - 1).from_ns == mark.from_ns)
        g_array_set_size(all, all->len - 1);
    g_array_append_val(all, mark);
    return check_size(replay, (start_ns | end_ns) <= INT64_MAX);
}

static bool on_failure(struct replay *replay, const struct event *event)
{
    return fail(replay->error, "%s", event->failure.message);
}

static bool on_end(struct replay *replay, G_GNUC_UNUSED const struct event *event)
{
    feed_finish(replay->feed);
    /* A whole trace has totals for every lock that was waited for. */
    replay->overview->has_exact |= replay->overview->complete && replay->profile->waits == 0 &&
                                   replay->overview->lost_waits == 0;
    return replay->has_begun || fail_damaged(replay->error, "it holds no events");
}

bool replay_event(struct replay *replay, const struct event *event, GError **error)
{
    static bool (*const handlers[EVENT_TYPES])(struct replay *, const struct event *) = {
        [EVENT_BEGIN] = on_begin,
        [EVENT_PROGRESS] = on_progress,
        [EVENT_ACTIVITY] = on_activity,
        [EVENT_LOCK] = on_definition,
        [EVENT_MODULE] = on_definition,
        [EVENT_FRAME] = on_definition,
        [EVENT_STACK] = on_definition,
        [EVENT_QUERY] = on_definition,
        [EVENT_TARGET] = on_definition,
        [EVENT_CONTEXT] = on_definition,
        [EVENT_WAIT] = on_wait,
        [EVENT_QUEUED_WAIT] = on_wait,
        [EVENT_UNFINISHED_WAIT] = on_wait,
        [EVENT_RELEASE] = on_release,
        [EVENT_SHORT_WAITS] = on_short_waits,
        [EVENT_TOTALS] = on_totals,
        [EVENT_STRATEGY] = on_strategy,
        [EVENT_CHECKPOINT] = on_checkpoint,
        [EVENT_DISCARDED] = on_discarded,
        [EVENT_FAILURE] = on_failure,
        [EVENT_END] = on_end,
    };
    replay->error = error;
    return handlers[event->type](replay, event);
}
