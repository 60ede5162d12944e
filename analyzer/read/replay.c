#include "analyzer/read/replay.h"

#include "analyzer/count/aggregator.h"
#include "analyzer/filter/filter.h"
#include "analyzer/read/definitions.h"

/* A wait that a snapshot caught under way. It counts unless it is given again. */
struct kept_wait {
    struct context_ref *waiter;
    struct traced_waits wait;
    uint64_t section;
};

struct replay {
    struct profile *profile;
    struct overview *overview;
    struct definitions *definitions;
    struct aggregator *aggregator;
    const struct catalog *catalog;
    bool has_begun, has_open_gaps;
    struct section {
        uint64_t recording, number, begin_ns, end_ns;
        uint64_t lost_waits, lost_wait_ns, lost_releases;
        /* The server's counters as of the last event, but for lost_waits and lost_wait_ns. */
        uint64_t server_waits, server_wait_ns;
        bool has_baseline, has_ended;
    } section;
    bool lacks_an_end; /* of an earlier section */
    GArray *covered;   /* the stretches of time that earlier sections cover, apart */
    GArray *kept_waits;
    uint64_t begin_ns;

    uint64_t active_ns, beaten, acquisitions; /* summed only to see that any part of them fits */
    GError **error;
};

static void kept_wait_clear(void *kept)
{
    context_ref_release(((struct kept_wait *)kept)->waiter);
}

struct replay *replay_new(struct profile *profile)
{
    struct grouping keys = profile_exact_keys(profile);
    struct replay replay = {
        .profile = profile,
        .overview = &profile->overview,
        .definitions = definitions_new(&keys),
        .aggregator = aggregator_new(profile),
        .covered = g_array_new(FALSE, FALSE, sizeof(struct range)),
        .kept_waits = g_array_new(FALSE, FALSE, sizeof(struct kept_wait)),
    };
    g_array_set_clear_func(replay.kept_waits, kept_wait_clear);
    return g_memdup2(&replay, sizeof replay);
}

void replay_use_catalog(struct replay *replay, const struct catalog *catalog)
{
    replay->catalog = catalog;
}

void replay_free(struct replay *replay)
{
    g_array_unref(replay->covered);
    g_array_unref(replay->kept_waits);
    aggregator_free(replay->aggregator);
    definitions_free(replay->definitions);
    g_free(replay);
}

/* Numbers that end in a report must fit JSON's signed integers. */
static bool check_size(struct replay *replay, bool fits)
{
    return fits || fail_damaged(replay->error, IMPOSSIBLE_NUMBER);
}

static bool add_checked(struct replay *replay, uint64_t *sum, uint64_t more)
{
    bool fits = (*sum | more | (*sum + more)) <= INT64_MAX;
    if (fits)
        *sum += more;
    return check_size(replay, fits);
}

/* For a count that runs from the section's beginning, of which *counted is in the sum. */
static bool raise_count(struct replay *replay, uint64_t *sum, uint64_t *counted, uint64_t count)
{
    uint64_t others = *sum - *counted;
    if (!add_checked(replay, &others, count))
        return false;
    *sum = others;
    *counted = count;
    return true;
}

static uint64_t after_begin(const struct replay *replay, uint64_t time_ns)
{
    return time_ns - MIN(time_ns, replay->begin_ns);
}

static bool reach_time(struct replay *replay, uint64_t time_ns)
{
    if (time_ns > INT64_MAX)
        return check_size(replay, false);
    if (time_ns > replay->section.end_ns) {
        struct overview *overview = replay->overview;
        overview->span_ns = MAX(overview->span_ns, after_begin(replay, time_ns));
        overview->duration_ns =
            MIN(overview->duration_ns + (time_ns - replay->section.end_ns), overview->span_ns);
        replay->section.end_ns = time_ns;
    }
    return true;
}

/* Recordings of several hosts overlap, and that time counts once. */
static void cover_section(struct replay *replay)
{
    struct range joined = {replay->section.begin_ns, replay->section.end_ns};
    uint64_t apart_ns = 0;
    for (guint i = replay->covered->len; i-- > 0;) {
        struct range other = g_array_index(replay->covered, struct range, i);
        if (other.until_ns < joined.since_ns || other.since_ns > joined.until_ns) {
            apart_ns += other.until_ns - other.since_ns;
            continue;
        }
        joined = (struct range){MIN(joined.since_ns, other.since_ns),
                                MAX(joined.until_ns, other.until_ns)};
        g_array_remove_index_fast(replay->covered, i);
    }
    g_array_append_val(replay->covered, joined);
    replay->overview->duration_ns = apart_ns + (joined.until_ns - joined.since_ns);
}

/* Leaves one entry for each lock, however many sections there were. */
static void fold_totals(GArray *all)
{
    struct exact_totals *each = (struct exact_totals *)all->data;
    guint kept = 0;
    for (guint i = 0; i < all->len; i++) {
        struct exact_totals more = each[i], *sum = each;
        while (sum < each + kept && (sum->lock != more.lock || sum->kind != more.kind))
            sum++;
        if (sum == each + kept) {
            each[kept++] = more;
            continue;
        }
        if (sum->hold_ns && more.hold_ns && more.acquisitions)
            sum->hold_ns = ((unsigned __int128)sum->hold_ns * sum->acquisitions +
                            (unsigned __int128)more.hold_ns * more.acquisitions) /
                           (sum->acquisitions + more.acquisitions);
        sum->hold_ns = sum->hold_ns ?: more.hold_ns;
        sum->waits += more.waits;
        sum->wait_ns += more.wait_ns;
        sum->acquisitions += more.acquisitions;
    }
    g_array_set_size(all, kept);
}

static void close_section(struct replay *replay)
{
    cover_section(replay);
    fold_totals(replay->profile->exact_totals);
    replay->lacks_an_end |= !replay->section.has_ended;
}

static void forget_kept_waits(struct replay *replay, bool of_last_section, uint64_t start_ns)
{
    for (guint i = replay->kept_waits->len; i-- > 0;) {
        const struct kept_wait *kept = &g_array_index(replay->kept_waits, struct kept_wait, i);
        if (of_last_section
                ? kept->section == replay->section.number
                : kept->wait.start_ns == start_ns && kept->section != replay->section.number)
            g_array_remove_index_fast(replay->kept_waits, i);
    }
}

static void count_kept_waits(struct replay *replay)
{
    for (guint i = 0; i < replay->kept_waits->len; i++) {
        const struct kept_wait *kept = &g_array_index(replay->kept_waits, struct kept_wait, i);
        if (!aggregator_add_waits(replay->aggregator, kept->waiter, &kept->wait))
            replay->lacks_an_end = true;
    }
    /* The holders of the waits that a snapshot caught came in the same section. */
    if (replay->kept_waits->len && replay->section.has_ended)
        divider_progress(replay->aggregator->divider, replay->section.end_ns,
                         replay->section.end_ns, 0);
    g_array_set_size(replay->kept_waits, 0);
}

static struct checkpoint_mark *last_checkpoint(const struct replay *replay)
{
    GArray *all = replay->profile->checkpoints;
    return all->len ? &g_array_index(all, struct checkpoint_mark, all->len - 1) : NULL;
}

static bool on_begin(struct replay *replay, const struct event *event)
{
    bool is_same_recording =
        replay->has_begun && event->begin.recording == replay->section.recording;
    if (!replay->has_begun) {
        replay->begin_ns = event->begin.time_ns;
        aggregator_begin(replay->aggregator, replay->begin_ns);
    } else if (is_same_recording && replay->section.has_ended &&
               event->begin.section == replay->section.number + 1) {
        close_section(replay);
        forget_kept_waits(replay, true, 0);
    } else {
        close_section(replay);
        if (!is_same_recording)
            count_kept_waits(replay);
        /* A checkpoint ends at a gap. If it still runs after that, it is given again. */
        struct checkpoint_mark *last = last_checkpoint(replay);
        if (last && last->to_ns == STILL_RUNNING)
            last->to_ns = MAX(last->from_ns, after_begin(replay, replay->section.end_ns));
        aggregator_begin(replay->aggregator, event->begin.time_ns);
        replay->has_open_gaps = false;
    }
    replay->has_begun = true;
    replay->overview->complete = false;
    replay->section = (struct section){
        .recording = event->begin.recording,
        .number = event->begin.section,
        .begin_ns = event->begin.time_ns,
        .end_ns = event->begin.time_ns,
    };
    definitions_restart(replay->definitions, replay->catalog, name_intern(event->begin.host));
    return true;
}

static bool on_baseline(struct replay *replay, const struct event *event)
{
    replay->section.server_waits = event->baseline.waits;
    replay->section.server_wait_ns = event->baseline.wait_ns;
    replay->section.has_baseline = true;
    return true;
}

static void account_for(struct replay *replay, uint64_t waits, uint64_t wait_ns)
{
    replay->section.server_waits += waits;
    replay->section.server_wait_ns += wait_ns;
}

void replay_count_missing(struct replay *replay, uint64_t waits, uint64_t wait_ns)
{
    struct section *section = &replay->section;
    if (section->has_ended || !section->has_baseline)
        return;
    section->has_baseline = false;
    replay->error = NULL;
    add_checked(replay, &replay->overview->lost_waits,
                waits - MIN(waits, section->server_waits + section->lost_waits));
    add_checked(replay, &replay->overview->lost_wait_ns,
                wait_ns - MIN(wait_ns, section->server_wait_ns + section->lost_wait_ns));
}

static bool on_progress(struct replay *replay, const struct event *event)
{
    struct overview *overview = replay->overview;
    struct section *section = &replay->section;
    if (event->progress.lost_releases != section->lost_releases)
        divider_note_loss(replay->aggregator->divider, replay->has_open_gaps);
    divider_progress(replay->aggregator->divider, event->progress.time_ns,
                     event->progress.settled_ns, event->progress.open_since_ns);
    section->has_ended = event->progress.final;
    return raise_count(replay, &overview->lost_waits, &section->lost_waits,
                       event->progress.lost_waits) &&
           raise_count(replay, &overview->lost_wait_ns, &section->lost_wait_ns,
                       event->progress.lost_wait_ns) &&
           raise_count(replay, &overview->lost_releases, &section->lost_releases,
                       event->progress.lost_releases) &&
           reach_time(replay, event->progress.time_ns);
}

static bool on_activity(struct replay *replay, const struct event *event)
{
    const uint64_t *ns = event_field((struct event *)event, 1);
    for (size_t i = 0; i < ACTIVITY_CLASSES; i++)
        if (!add_checked(replay, &replay->active_ns, ns[i]))
            return false;
    aggregator_add_activity(replay->aggregator, event->activity.time_ns, ns);
    return true;
}

static bool on_discarded(struct replay *replay, const struct event *event)
{
    replay->overview->lttng_losses += event->discarded.count > 0;
    account_for(replay, event->discarded.count, 0);
    definitions_distrust(replay->definitions);
    replay->has_open_gaps = event->discarded.open_gaps > 0;
    divider_note_loss(replay->aggregator->divider, replay->has_open_gaps);
    return add_checked(replay, &replay->overview->lost_waits, event->discarded.count);
}

static bool on_wait(struct replay *replay, const struct event *event)
{
    /* All three events of a wait begin with the fields of `wait`. */
    struct queued_wait_event queued =
        event->type == EVENT_QUEUED_WAIT ? event->queued_wait : (struct queued_wait_event){0};
    struct unfinished_wait_event unfinished = event->type == EVENT_UNFINISHED_WAIT
                                                  ? event->unfinished_wait
                                                  : (struct unfinished_wait_event){0};
    uint64_t end_ns = event->wait.start_ns;
    struct amount amount = {
        .count = 1,
        .wait_ns = event->wait.wait_ns,
        .sleep_ns = MIN(event->wait.sleep_ns, event->wait.wait_ns),
        .beaten = queued.beaten,
        .unfinished = event->type == EVENT_UNFINISHED_WAIT,
    };
    amount.woken_ns = MIN(queued.woken_ns, amount.sleep_ns);
    struct traced_waits wait = {
        .amount = amount,
        .was_queued = event->type == EVENT_QUEUED_WAIT || unfinished.was_queued,
        .start_ns = event->wait.start_ns,
        .last_woken_ns = MIN(queued.last_woken_ns, amount.woken_ns),
    };
    struct context_ref *waiter =
        definitions_context_ref(replay->definitions, event->wait.context, replay->error);
    if (!waiter || !add_checked(replay, &end_ns, amount.wait_ns) || !reach_time(replay, end_ns) ||
        !add_checked(replay, &replay->beaten, amount.beaten))
        return false;
    if (!amount.unfinished)
        account_for(replay, 1, amount.wait_ns);
    if (wait.start_ns < replay->section.begin_ns)
        forget_kept_waits(replay, false, wait.start_ns);
    if (!unfinished.may_go_on)
        return check_size(replay, aggregator_add_waits(replay->aggregator, waiter, &wait));
    struct kept_wait kept = {context_ref_keep(waiter), wait, replay->section.number};
    g_array_append_val(replay->kept_waits, kept);
    return true;
}

static bool on_release(struct replay *replay, const struct event *event)
{
    struct context_ref *releaser =
        definitions_context_ref(replay->definitions, event->release.context, replay->error);
    if (releaser)
        divider_add_release(replay->aggregator->divider, releaser, event->release.address,
                            event->release.time_ns);
    return releaser != NULL;
}

static bool on_short_waits(struct replay *replay, const struct event *event)
{
    struct amount amount = {.count = event->short_waits.count,
                            .wait_ns = event->short_waits.wait_ns};
    if (amount.count == 0 && amount.wait_ns == 0)
        return true;
    account_for(replay, amount.count, amount.wait_ns);
    struct traced_waits waits = {amount, .is_sample = true, .start_ns = event->short_waits.time_ns};
    struct context_ref *waiter =
        definitions_context_ref(replay->definitions, event->short_waits.context, replay->error);
    return waiter && reach_time(replay, waits.start_ns) &&
           check_size(replay,
                      amount.count > 0 && aggregator_add_waits(replay->aggregator, waiter, &waits));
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
    totals->lock = lock->name;
    totals->kind = lock->name ? kind_name(lock->kind) : NULL;
    if (!check_size(replay, event->totals.hold_ns <= INT64_MAX))
        return false;
    totals->hold_ns = event->totals.hold_ns;
    return raise_count(replay, &overview->exact_waits, &totals->waits, event->totals.waits) &&
           raise_count(replay, &overview->exact_wait_ns, &totals->wait_ns, event->totals.wait_ns) &&
           raise_count(replay, &replay->acquisitions, &totals->acquisitions,
                       event->totals.acquisitions);
}

/* Each section repeats the strategies in force, and a repeat is no change. */
static bool is_in_force(const GArray *marks, const struct strategy_mark *mark)
{
    for (guint i = marks->len; i-- > 0;) {
        const struct strategy_mark *earlier = &g_array_index(marks, struct strategy_mark, i);
        if (earlier->kind == mark->kind && earlier->lock == mark->lock)
            return earlier->strategy == mark->strategy;
    }
    return false;
}

static bool on_strategy(struct replay *replay, const struct event *event)
{
    const struct defined_lock *lock =
        definitions_lock(replay->definitions, event->strategy.lock, replay->error);
    if (!lock || !reach_time(replay, event->strategy.time_ns))
        return false;
    struct strategy_mark mark = {
        .after_ns = after_begin(replay, event->strategy.time_ns),
        .kind =
            strategy_families[event->strategy.kind < FAMILY_COUNT ? event->strategy.kind : 0].key,
        .lock = lock->name,
        .strategy = name_intern(event->strategy.name) ?: name_intern(UNKNOWN_NAME),
    };
    if (event->strategy.time_ns > replay->section.begin_ns ||
        !is_in_force(replay->profile->strategy_marks, &mark))
        g_array_append_val(replay->profile->strategy_marks, mark);
    return true;
}

/* A checkpoint is given again in each section that it runs in, and when it has ended. */
static bool on_checkpoint(struct replay *replay, const struct event *event)
{
    uint64_t start_ns = event->checkpoint.start_ns, end_ns = event->checkpoint.end_ns;
    struct checkpoint_mark mark = {.from_ns = after_begin(replay, start_ns)};
    mark.to_ns = end_ns ? MAX(after_begin(replay, end_ns), mark.from_ns) : STILL_RUNNING;
    GArray *all = replay->profile->checkpoints;
    struct checkpoint_mark *last = last_checkpoint(replay);
    if (last && last->from_ns == mark.from_ns)
        g_array_set_size(all, all->len - 1);
    /* A server runs one checkpoint at a time, so the recorder missed the last one's end. */
    else if (last && last->to_ns == STILL_RUNNING)
        last->to_ns = MAX(last->from_ns, mark.from_ns);
    g_array_append_val(all, mark);
    return check_size(replay, (start_ns | end_ns) <= INT64_MAX);
}

static int by_start(const void *left_range, const void *right_range)
{
    const struct range *left = left_range, *right = right_range;
    return compare_numbers(left->since_ns, right->since_ns);
}

static int by_falling_length(const void *left_range, const void *right_range)
{
    const struct range *left = left_range, *right = right_range;
    return compare_numbers(right->until_ns - right->since_ns, left->until_ns - left->since_ns);
}

/* Notes what was recorded of the report's range, and the gaps, which count from its start. */
static void find_coverage(struct replay *replay)
{
    struct overview *overview = replay->overview;
    struct range range = filter_range(overview->filter);
    g_autoptr(GArray) gaps = g_array_new(FALSE, FALSE, sizeof(struct range));
    g_array_sort(replay->covered, by_start);
    struct range gap = {0};
    for (guint i = 0; i < replay->covered->len; i++) {
        struct range covered = g_array_index(replay->covered, struct range, i);
        gap.until_ns = range_overlap(range, 0, after_begin(replay, covered.since_ns));
        if (i > 0 && gap.since_ns < gap.until_ns)
            g_array_append_val(gaps, gap);
        gap.since_ns = range_overlap(range, 0, after_begin(replay, covered.until_ns));
        if (overview->filter)
            overview->filter->covered_ns += gap.since_ns - gap.until_ns;
    }
    g_array_sort(gaps, by_falling_length);
    g_array_set_size(gaps, MIN(gaps->len, MOST_GAPS_KEPT));
    g_array_sort(gaps, by_start);
    overview->has_gaps |= gaps->len > 0;
    overview->gap_count = gaps->len;
    for (guint i = 0; i < gaps->len; i++)
        overview->gaps[i] = g_array_index(gaps, struct range, i);
}

void replay_finish(struct replay *replay)
{
    struct overview *overview = replay->overview;
    close_section(replay);
    count_kept_waits(replay);
    aggregator_finish(replay->aggregator);
    find_coverage(replay);
    overview->complete = !replay->lacks_an_end && !overview->damage;
    /* A whole trace has totals for every lock that was waited for. */
    overview->has_exact |=
        overview->complete && replay->profile->waits == 0 && overview->lost_waits == 0;
}

bool replay_event(struct replay *replay, const struct event *event, GError **error)
{
    static bool (*const handlers[EVENT_TYPES])(struct replay *, const struct event *) = {
        [EVENT_BEGIN] = on_begin,           [EVENT_PROGRESS] = on_progress,
        [EVENT_ACTIVITY] = on_activity,     [EVENT_WAIT] = on_wait,
        [EVENT_QUEUED_WAIT] = on_wait,      [EVENT_UNFINISHED_WAIT] = on_wait,
        [EVENT_RELEASE] = on_release,       [EVENT_SHORT_WAITS] = on_short_waits,
        [EVENT_TOTALS] = on_totals,         [EVENT_STRATEGY] = on_strategy,
        [EVENT_CHECKPOINT] = on_checkpoint, [EVENT_BASELINE] = on_baseline,
        [EVENT_DISCARDED] = on_discarded,
    };
    replay->error = error;
    return handlers[event->type] ? handlers[event->type](replay, event)
                                 : definitions_add(replay->definitions, event, error);
}
