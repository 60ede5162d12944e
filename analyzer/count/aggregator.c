#include "analyzer/count/aggregator.h"

#include <string.h>

#include "analyzer/count/clip.h"
#include "analyzer/count/holders.h"
#include "analyzer/count/listener.h"
#include "analyzer/count/releases.h"
#include "analyzer/count/thinning.h"
#include "analyzer/filter/filter.h"

#define MOST_PROFILES (1 + DETAILS)
#define MOST_RELEASES (1u << 20)
#define MOST_PENDING_WAITS (1u << 18)
#define ROW_CACHE_BITS 15

struct context_ref {
    unsigned references, generation;
    bool is_judged, is_chosen;       /* by the filter */
    uint32_t as_holder;              /* 0 until needed */
    struct row *rows[MOST_PROFILES]; /* NULL until needed; those of waits with no holder */
    struct context context;
};

struct pending_wait {
    struct context_ref *waiter;
    struct fed_waits wait;
};

struct feed {
    size_t count;
    struct outlet {
        struct profile *profile;
        bool splits;
    } outlets[MOST_PROFILES];
    unsigned generation; /* grows whenever rows go away, or holders get new numbers */

    bool splits;
    struct culprits culprits;
    struct releases *releases;
    GArray *pending, *parts, *merged_parts;
    struct filter *filter; /* NULL unless it picks waits */
    bool picks_holders;
    struct range range;
    uint64_t waits, wait_ns, sampled_until_ns; /* the first two with those not chosen */
    bool has_begun, keeps_earlier_time;
    uint64_t origin_ns; /* the profile's start */
    uint64_t settled_ns;
    bool is_losing, has_just_lost;
    struct cached_row {
        const struct row *without_holder;
        uint32_t holder;
        struct row *row;
    } row_cache[1 << ROW_CACHE_BITS];
};

struct context_ref *context_ref_new(const struct context *context)
{
    struct context_ref context_ref = {.references = 1, .context = *context};
    context_keep(context);
    return g_memdup2(&context_ref, sizeof context_ref);
}

struct context_ref *context_ref_keep(struct context_ref *context_ref)
{
    context_ref->references++;
    return context_ref;
}

void context_ref_release(void *data)
{
    struct context_ref *context_ref = data;
    if (context_ref && --context_ref->references == 0) {
        context_release(&context_ref->context);
        g_free(context_ref);
    }
}

static void add_outlet(struct feed *feed, struct profile *profile)
{
    struct grouping wanted = filter_add_keys(feed->filter, profile->grouping), *keys = &wanted;
    bool splits = grouping_splits_waits(&profile->grouping);
    feed->outlets[feed->count++] = (struct outlet){profile, splits};
    feed->splits |= grouping_splits_waits(keys);
    feed->culprits.wants_pid |= grouping_has(keys, "holder");
    feed->culprits.wants_stack |= grouping_needs(keys).holder_stack;
    feed->culprits.wants_query |= grouping_needs(keys).holder_query;
}

struct grouping feed_exact_keys(const struct profile *profile)
{
    return filter_add_keys(profile->overview.filter,
                           profile->is_bounded ? (struct grouping){0} : profile->grouping);
}

struct feed *feed_new(struct profile *profile)
{
    struct feed *feed = g_new0(struct feed, 1);
    feed->filter = filter_picks_waits(profile->overview.filter) ? profile->overview.filter : NULL;
    feed->picks_holders =
        feed->filter && grouping_splits_waits(conditions_keys(feed->filter->conditions));
    feed->range = filter_range(NULL);
    if (profile->listener)
        feed->splits = feed->culprits.wants_stack = feed->culprits.wants_query = true;
    add_outlet(feed, profile);
    for (size_t i = 0; i < DETAILS && profile->details[i]; i++)
        add_outlet(feed, profile->details[i]);
    struct grouping exact_keys = feed_exact_keys(profile);
    struct transient_needs needs = grouping_needs(&exact_keys);
    feed->culprits.may_fold = !profile->listener && !needs.holder_stack && !needs.holder_query;
    culprits_init(&feed->culprits);
    feed->releases = releases_new(MOST_RELEASES);
    feed->pending = g_array_new(FALSE, FALSE, sizeof(struct pending_wait));
    feed->parts = g_array_new(FALSE, FALSE, sizeof(struct part));
    feed->merged_parts = g_array_new(FALSE, FALSE, sizeof(struct part));
    return feed;
}

void feed_free(struct feed *feed)
{
    for (guint i = 0; i < feed->pending->len; i++)
        context_ref_release(g_array_index(feed->pending, struct pending_wait, i).waiter);
    g_array_unref(feed->pending);
    g_array_unref(feed->parts);
    g_array_unref(feed->merged_parts);
    releases_free(feed->releases);
    culprits_clear(&feed->culprits);
    g_free(feed);
}

static void forget_cached_rows(struct feed *feed, bool behind_holders_too)
{
    feed->generation++;
    if (behind_holders_too)
        memset(feed->row_cache, 0, sizeof feed->row_cache);
}

/* Call it only while no row is in hand. */
static void thin_outlets(struct feed *feed)
{
    for (struct outlet *outlet = feed->outlets; outlet < feed->outlets + feed->count; outlet++)
        if (profile_thin(outlet->profile)) {
            forget_cached_rows(feed, outlet->splits);
            feed->outlets[0].profile->overview.has_folded_stacks |=
                outlet->profile->overview.has_folded_stacks;
        }
}

static void refresh_context_ref(const struct feed *feed, struct context_ref *context_ref)
{
    if (context_ref->generation != feed->generation) {
        context_ref->generation = feed->generation;
        context_ref->as_holder = 0;
        memset(context_ref->rows, 0, sizeof context_ref->rows);
    }
}

static struct row *row_of(const struct feed *feed, size_t outlet, struct context_ref *waiter)
{
    refresh_context_ref(feed, waiter);
    if (!waiter->rows[outlet])
        waiter->rows[outlet] = profile_row(feed->outlets[outlet].profile, &waiter->context);
    return waiter->rows[outlet];
}

static struct context context_behind(const struct feed *feed, const struct context_ref *waiter,
                                     uint32_t holder)
{
    const struct culprit *culprit = feed->culprits.all->pdata[holder];
    struct context context = waiter->context;
    context.state = holder == NO_HOLDER ? STATE_UNKNOWN
                    : holder == WOKEN   ? STATE_WOKEN
                                        : STATE_HELD;
    context.holder_pid = culprit->pid;
    context.holder_stack = culprit->stack;
    context.holder_query = culprit->query;
    return context;
}

static struct row *row_behind(struct feed *feed, size_t outlet, struct context_ref *waiter,
                              uint32_t holder)
{
    const struct row *plain = row_of(feed, outlet, waiter);
    uint64_t hash = ((uintptr_t)plain + ((uint64_t)holder << 40) + holder) * 0x9e3779b97f4a7c15;
    struct cached_row *cached = &feed->row_cache[hash >> (64 - ROW_CACHE_BITS)];
    if (cached->without_holder != plain || cached->holder != holder) {
        struct context context = context_behind(feed, waiter, holder);
        *cached = (struct cached_row){plain, holder,
                                      profile_row(feed->outlets[outlet].profile, &context)};
    }
    return cached->row;
}

/* Parts that this outlet does not tell apart become one, so that a wait counts once in a row. */
static void charge_parts(struct feed *feed, size_t outlet, const struct pending_wait *pending,
                         size_t count)
{
    const struct amount *whole = &pending->wait.amount;
    struct part *merged = (struct part *)feed->merged_parts->data;
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        const struct part *part = &g_array_index(feed->parts, struct part, i);
        struct row *row = row_behind(feed, outlet, pending->waiter, part->holder);
        if (row->mark >= rows || merged[row->mark].row != row) {
            row->mark = rows++;
            merged[row->mark] = (struct part){.row = row,
                                              .amount = {.count = 1,
                                                         .unfinished = whole->unfinished,
                                                         .from_ns = whole->from_ns,
                                                         .to_ns = whole->to_ns}};
        }
        struct amount *sum = &merged[row->mark].amount;
        sum->wait_ns += part->amount.wait_ns;
        sum->sleep_ns += part->amount.sleep_ns;
        sum->woken_ns += part->amount.woken_ns;
        sum->beaten += part->amount.beaten;
    }
    if (rows == 1)
        merged[0].amount.uncounted_ns = whole->uncounted_ns;
    for (size_t i = 0; i < rows; i++)
        profile_charge(feed->outlets[outlet].profile, merged[i].row, &merged[i].amount);
}

static void tell_listener(const struct feed *feed, const struct context_ref *waiter,
                          const struct fed_waits *wait, struct release last)
{
    struct listener *listener = feed->outlets[0].profile->listener;
    if (!listener)
        return;
    const struct amount *amount = &wait->amount;
    struct heard_wait heard = {
        .context = context_behind(feed, waiter, last.holder),
        .amount = *amount,
        .is_sample = wait->is_sample,
        .release_ns = last.time_ns - feed->origin_ns - feed->range.since_ns,
    };
    heard.context.holder_pid = last.pid;
    heard.was_handed_over = last.pid && !amount->unfinished && heard.release_ns <= amount->to_ns &&
                            feed->range.since_ns + amount->to_ns < feed->range.until_ns;
    listener->hear(listener, &heard);
}

static void note_wait(struct feed *feed, const struct context_ref *waiter,
                      const struct amount *amount, const struct stretches *stretches)
{
    struct profile *profile = feed->outlets[0].profile;
    uint64_t length_ns = amount->wait_ns + amount->uncounted_ns;
    if (!amount->unfinished && (amount->count > 1 || length_ns <= profile->longest_wait.wait_ns))
        return;
    struct release release = amount->unfinished ? stretches->last : stretches->longest;
    struct single_wait wait = {context_behind(feed, waiter, release.holder), length_ns};
    wait.context.holder_pid = release.pid;
    profile_note_wait(profile, &wait, amount->unfinished);
}

/* Counts waits in every outlet, and charges those that will not get them in parts. */
static void count_waits(struct feed *feed, struct context_ref *waiter, const struct amount *amount,
                        bool in_parts)
{
    thin_outlets(feed);
    for (size_t i = 0; i < feed->count; i++) {
        profile_count(feed->outlets[i].profile, amount);
        if (!in_parts || !feed->outlets[i].splits)
            profile_charge(feed->outlets[i].profile, row_of(feed, i, waiter), amount);
    }
    if (feed->filter)
        feed->filter->chosen_wait_ns += amount->wait_ns;
}

static bool is_holder_chosen(const struct feed *feed, const struct context_ref *waiter,
                             uint32_t holder)
{
    struct context context = context_behind(feed, waiter, holder);
    return conditions_hold(feed->filter->conditions, &context, true);
}

/* Drops the parts behind other holders, from the list and from the wait. Returns those left. */
static size_t pick_parts(struct feed *feed, struct pending_wait *pending, size_t count)
{
    struct part *parts = (struct part *)feed->parts->data;
    struct amount *whole = &pending->wait.amount;
    size_t kept = 0;
    for (const struct part *part = parts; part < parts + count; part++) {
        if (is_holder_chosen(feed, pending->waiter, part->holder)) {
            parts[kept++] = *part;
            continue;
        }
        whole->uncounted_ns += part->amount.wait_ns;
        whole->wait_ns -= part->amount.wait_ns;
        whole->sleep_ns -= part->amount.sleep_ns;
        whole->woken_ns -= part->amount.woken_ns;
        whole->beaten -= part->amount.beaten;
    }
    return kept;
}

static void split_wait(struct feed *feed, struct pending_wait *pending)
{
    const struct fed_waits *wait = &pending->wait;
    struct stretches stretches =
        releases_split(feed->releases, pending->waiter->context.target.address, wait->start_ns,
                       wait->woken_at_ns, !wait->amount.unfinished);
    if (feed->parts->len <= stretches.count) {
        g_array_set_size(feed->parts, stretches.count + 1);
        g_array_set_size(feed->merged_parts, stretches.count + 1);
    }
    size_t count = clip_into_parts((struct part *)feed->parts->data, wait, &stretches);
    if (feed->picks_holders) {
        count = pick_parts(feed, pending, count);
        if (!count)
            return;
        count_waits(feed, pending->waiter, &wait->amount, true);
    }
    thin_outlets(feed);
    for (size_t i = 0; i < feed->count; i++)
        if (feed->outlets[i].splits)
            charge_parts(feed, i, pending, count);
    note_wait(feed, pending->waiter, &wait->amount, &stretches);
    tell_listener(feed, pending->waiter, wait, stretches.last);
}

/* Returns the earliest start of those that are left. */
static uint64_t split_ended_by(struct feed *feed, uint64_t time_ns)
{
    struct pending_wait *all = (struct pending_wait *)feed->pending->data;
    uint64_t earliest_ns = UINT64_MAX;
    guint kept = 0;
    for (guint i = 0; i < feed->pending->len; i++) {
        if (all[i].wait.woken_at_ns + all[i].wait.last_woken_ns <= time_ns) {
            split_wait(feed, &all[i]);
            context_ref_release(all[i].waiter);
        } else {
            earliest_ns = MIN(earliest_ns, all[i].wait.start_ns);
            all[kept++] = all[i];
        }
    }
    g_array_set_size(feed->pending, kept);
    return earliest_ns;
}

/* What has not settled yet is as good as lost. */
static void split_all(struct feed *feed)
{
    releases_interrupt(feed->releases, feed->settled_ns);
    split_ended_by(feed, UINT64_MAX);
}

/* A queued wait's holders are judged later, once they are known. */
static bool is_chosen(const struct feed *feed, struct context_ref *waiter,
                      const struct fed_waits *waits)
{
    const struct amount *amount = &waits->amount;
    feed->filter->range_wait_ns += amount->wait_ns;
    if (!waiter->is_judged)
        waiter->is_chosen = conditions_hold(feed->filter->conditions, &waiter->context, false);
    waiter->is_judged = true;
    return waiter->is_chosen &&
           (amount->wait_ns + amount->uncounted_ns) / amount->count >= feed->filter->min_wait_ns &&
           (waits->was_queued || !feed->picks_holders || is_holder_chosen(feed, waiter, NO_HOLDER));
}

bool feed_waits(struct feed *feed, struct context_ref *waiter, const struct fed_waits *given)
{
    if (given->amount.count > HISTOGRAM_MAX_COUNT - feed->waits ||
        given->amount.wait_ns > INT64_MAX - feed->wait_ns)
        return false;
    feed->waits += given->amount.count;
    feed->wait_ns += given->amount.wait_ns;
    struct fed_waits waits = *given;
    if (!clip_waits(&waits, feed->origin_ns, feed->range, feed->keeps_earlier_time))
        return true;

    if (waits.amount.unfinished) {
        waiter = context_ref_new(&waiter->context);
        waiter->context.is_unfinished = true;
    } else {
        waiter->references++;
    }
    if (feed->filter && !is_chosen(feed, waiter, &waits)) {
        context_ref_release(waiter);
    } else if (feed->splits && waits.was_queued) {
        if (!feed->picks_holders)
            count_waits(feed, waiter, &waits.amount, true);
        struct pending_wait pending = {waiter, waits};
        if (g_array_append_val(feed->pending, pending)->len == MOST_PENDING_WAITS)
            split_all(feed);
    } else {
        count_waits(feed, waiter, &waits.amount, false);
        note_wait(feed, waiter, &waits.amount, &(struct stretches){0});
        tell_listener(feed, waiter, &waits, (struct release){0});
        context_ref_release(waiter);
    }
    return true;
}

void feed_activity(struct feed *feed, uint64_t time_ns, const uint64_t ns[ACTIVITY_CLASSES])
{
    uint64_t from_ns = feed->sampled_until_ns;
    uint64_t to_ns = MAX(time_ns - MIN(time_ns, feed->origin_ns), from_ns + 1);
    for (size_t i = 0; i < ACTIVITY_CLASSES; i++)
        feed->outlets[0].profile->overview.activity_ns[i] +=
            share_of(ns[i], range_overlap(feed->range, from_ns, to_ns), to_ns - from_ns);
    feed->sampled_until_ns = to_ns;
}

void feed_release(struct feed *feed, struct context_ref *releaser, uint64_t address,
                  uint64_t time_ns)
{
    if (!feed->splits || !address)
        return;
    if (culprits_renumber(&feed->culprits, feed->releases))
        forget_cached_rows(feed, true);
    refresh_context_ref(feed, releaser);
    if (releaser->context.pid && !releaser->as_holder)
        releaser->as_holder = culprits_number(&feed->culprits, &releaser->context);
    releases_add(feed->releases, address,
                 (struct release){time_ns, releaser->as_holder, releaser->context.pid});
}

void feed_begin(struct feed *feed, uint64_t time_ns)
{
    const struct overview *overview = &feed->outlets[0].profile->overview;
    if (!feed->has_begun) {
        feed->origin_ns = time_ns;
        if (overview->filter)
            filter_begin(overview->filter, overview->unix_time_ns);
        feed->range = filter_range(overview->filter);
        /* Only the chunk in which a wait ends has it, and chunks read one by one must add up. */
        feed->keeps_earlier_time =
            overview->lacks_earlier_parts && !overview->saved_after && !feed->range.since_ns;
    }
    if (feed->range.until_ns != RANGE_OPEN)
        releases_count_until(feed->releases, feed->origin_ns + feed->range.until_ns);
    feed->sampled_until_ns = time_ns - MIN(time_ns, feed->origin_ns);
    feed->has_begun = true;
    feed->settled_ns = time_ns;
    releases_forget(feed->releases, time_ns);
}

void feed_resume(struct feed *feed, uint64_t time_ns)
{
    split_all(feed);
    releases_free(feed->releases);
    feed->releases = releases_new(MOST_RELEASES);
    feed->is_losing = feed->has_just_lost = false;
    feed_begin(feed, time_ns);
}

void feed_losing(struct feed *feed, bool goes_on)
{
    releases_interrupt(feed->releases, feed->settled_ns);
    feed->is_losing = goes_on;
    feed->has_just_lost = true;
}

void feed_progress(struct feed *feed, uint64_t time_ns, uint64_t settled_ns, uint64_t open_since_ns)
{
    /* The recorder reads its clock first, so the loss that it then sees may be a little later. */
    if (!feed->is_losing && !feed->has_just_lost)
        releases_resume(feed->releases, time_ns);
    feed->has_just_lost = false;
    feed->settled_ns = MAX(feed->settled_ns, settled_ns);
    uint64_t pending_since_ns = split_ended_by(feed, feed->settled_ns);
    releases_forget(feed->releases, MIN(open_since_ns, pending_since_ns));
}

static int by_falling_length(const void *left_wait, const void *right_wait)
{
    const struct single_wait *left = left_wait, *right = right_wait;
    return (left->wait_ns < right->wait_ns) - (left->wait_ns > right->wait_ns);
}

void feed_finish(struct feed *feed)
{
    split_all(feed);
    g_array_sort(feed->outlets[0].profile->unfinished_waits, by_falling_length);
}
