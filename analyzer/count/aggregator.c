#include "analyzer/count/aggregator.h"

#include "analyzer/filter/filter.h"

struct aggregator *aggregator_new(struct profile *profile)
{
    struct aggregator *aggregator = g_new0(struct aggregator, 1);
    aggregator->profile = profile;
    aggregator->profiles = profile_set_new(profile, &aggregator->clip);
    aggregator->divider = divider_new(aggregator->profiles);
    aggregator->clip.range = filter_range(NULL);
    if (filter_picks_waits(profile->overview.filter))
        aggregator->filter = profile->overview.filter;
    return aggregator;
}

void aggregator_free(struct aggregator *aggregator)
{
    divider_free(aggregator->divider);
    profile_set_free(aggregator->profiles);
    g_free(aggregator);
}

void aggregator_begin(struct aggregator *aggregator, uint64_t time_ns)
{
    const struct overview *overview = &aggregator->profile->overview;
    struct clip *clip = &aggregator->clip;
    if (!aggregator->has_begun) {
        if (overview->filter)
            filter_set_range(overview->filter, overview->unix_time_ns, NULL);
        clip->origin_ns = time_ns;
        clip->range = filter_range(overview->filter);
        /* A wait is only in the chunk where it ends, and chunks read one by one must add up. */
        clip->keeps_earlier_time =
            overview->lacks_earlier_parts && !overview->saved_after && !clip->range.since_ns;
    }
    aggregator->has_begun = true;
    aggregator->sampled_until_ns = time_ns - MIN(time_ns, clip->origin_ns);
    divider_begin(aggregator->divider, time_ns);
}

/* The trace tells when the last wake-up was. The rest of the sleep is taken to be spread evenly. */
static void keep_part(struct traced_waits *wait, uint64_t inside_ns, uint64_t last_woken_ns)
{
    struct amount *amount = &wait->amount;
    uint64_t whole_ns = amount->wait_ns - wait->last_woken_ns, part_ns = inside_ns - last_woken_ns;
    amount->sleep_ns =
        last_woken_ns + share_of(amount->sleep_ns - wait->last_woken_ns, part_ns, whole_ns);
    amount->woken_ns =
        last_woken_ns + share_of(amount->woken_ns - wait->last_woken_ns, part_ns, whole_ns);
    amount->uncounted_ns = amount->wait_ns - inside_ns;
    amount->wait_ns = inside_ns;
    wait->last_woken_ns = last_woken_ns;
}

/* Cuts them down to the time that counts. False if nothing is left. */
static bool clip_waits(const struct clip *clip, struct traced_waits *waits)
{
    struct range range = clip->range;
    struct amount *amount = &waits->amount;
    uint64_t end_ns = waits->start_ns + (waits->is_sample ? 0 : amount->wait_ns);
    uint64_t to_ns = end_ns - MIN(end_ns, clip->origin_ns);
    uint64_t from_ns = to_ns - MIN(to_ns, amount->wait_ns);
    uint64_t inside_ns = range_overlap(range, from_ns, to_ns);
    bool ends_inside = (to_ns > range.since_ns || !range.since_ns) && to_ns <= range.until_ns;
    if (!ends_inside && (waits->is_sample || !inside_ns))
        return false;

    waits->woken_at_ns = end_ns - waits->last_woken_ns;
    amount->to_ns = range_overlap(range, 0, to_ns);
    amount->from_ns = amount->to_ns - inside_ns;
    if (clip->keeps_earlier_time)
        inside_ns += amount->wait_ns - (to_ns - from_ns);
    if (!waits->is_sample && inside_ns < amount->wait_ns) {
        keep_part(waits, inside_ns,
                  range_overlap(range, to_ns - MIN(to_ns, waits->last_woken_ns), to_ns));
        if (!clip->keeps_earlier_time)
            waits->start_ns = clip->origin_ns + MAX(from_ns, range.since_ns);
    }
    return true;
}

/* Tests all but the conditions on the holder, who is not known yet. */
static bool passes_filter(struct filter *filter, struct context_ref *waiter,
                          const struct amount *amount)
{
    filter->range_wait_ns += amount->wait_ns;
    if (!waiter->is_filtered)
        waiter->passes_filter = conditions_pass(filter->conditions, &waiter->context, false);
    waiter->is_filtered = true;
    return waiter->passes_filter &&
           (amount->wait_ns + amount->uncounted_ns) / amount->count >= filter->min_wait_ns;
}

bool aggregator_add_waits(struct aggregator *aggregator, struct context_ref *waiter,
                          const struct traced_waits *waits)
{
    if (waits->amount.count > HISTOGRAM_MAX_COUNT - aggregator->waits ||
        waits->amount.wait_ns > INT64_MAX - aggregator->wait_ns)
        return false;
    aggregator->waits += waits->amount.count;
    aggregator->wait_ns += waits->amount.wait_ns;
    struct traced_waits clipped = *waits;
    if (!clip_waits(&aggregator->clip, &clipped))
        return true;

    if (clipped.amount.unfinished) {
        waiter = context_ref_new(&waiter->context);
        waiter->context.is_unfinished = true;
    }
    if (!aggregator->filter || passes_filter(aggregator->filter, waiter, &clipped.amount))
        divider_add_waits(aggregator->divider, waiter, &clipped);
    if (clipped.amount.unfinished)
        context_ref_release(waiter);
    return true;
}

void aggregator_add_activity(struct aggregator *aggregator, uint64_t time_ns,
                             const uint64_t ns[ACTIVITY_CLASSES])
{
    uint64_t from_ns = aggregator->sampled_until_ns;
    uint64_t to_ns = MAX(time_ns - MIN(time_ns, aggregator->clip.origin_ns), from_ns + 1);
    uint64_t inside_ns = range_overlap(aggregator->clip.range, from_ns, to_ns);
    for (size_t i = 0; i < ACTIVITY_CLASSES; i++)
        aggregator->profile->overview.activity_ns[i] += share_of(ns[i], inside_ns, to_ns - from_ns);
    aggregator->sampled_until_ns = to_ns;
}

static int by_falling_length(const void *left_wait, const void *right_wait)
{
    const struct single_wait *left = left_wait, *right = right_wait;
    return compare_numbers(right->wait_ns, left->wait_ns);
}

void aggregator_finish(struct aggregator *aggregator)
{
    divider_flush(aggregator->divider);
    g_array_sort(aggregator->profile->unfinished_waits, by_falling_length);
}
