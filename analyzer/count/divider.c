#include "analyzer/count/divider.h"

#include "analyzer/filter/filter.h"

#define MOST_RELEASES (1u << 20)
#define MOST_PENDING_WAITS (1u << 18)

struct pending_wait {
    struct context_ref *waiter;
    struct traced_waits wait;
};

struct divider {
    struct profile_set *profiles;
    struct conditions *holder_conditions; /* NULL unless --where tests the holder */
    struct releases *releases;
    GArray *pending;
    GArray *parts; /* scratch space for one wait */
    uint64_t settled_ns;
    bool is_losing, has_just_lost;
};

struct divider *divider_new(struct profile_set *profiles)
{
    struct divider divider = {
        .profiles = profiles,
        .releases = releases_new(MOST_RELEASES, 0),
        .pending = g_array_new(FALSE, FALSE, sizeof(struct pending_wait)),
        .parts = g_array_new(FALSE, FALSE, sizeof(struct wait_part)),
    };
    const struct filter *filter = profiles->each[0]->overview.filter;
    if (filter && grouping_splits_waits(conditions_keys(filter->conditions)))
        divider.holder_conditions = filter->conditions;
    return g_memdup2(&divider, sizeof divider);
}

void divider_free(struct divider *divider)
{
    for (guint i = 0; i < divider->pending->len; i++)
        context_ref_release(g_array_index(divider->pending, struct pending_wait, i).waiter);
    g_array_unref(divider->pending);
    g_array_unref(divider->parts);
    releases_free(divider->releases);
    g_free(divider);
}

/* Takes from *left the share that `part` is of `whole`, so that the last part takes the rest. */
static uint64_t take_share(uint64_t *left, uint64_t part, uint64_t whole)
{
    uint64_t share = *left == whole ? part : (unsigned __int128)*left * part / whole;
    *left -= share;
    return share;
}

/*
 * Makes a part for the time spent woken, and one for each stretch. Returns how many. The trace
 * tells when the last wake-up was, but not when the others were, nor when the waiter spun. So those
 * times are spread over all stretches in proportion.
 */
static size_t make_parts(struct wait_part *parts, const struct traced_waits *wait,
                         const struct stretches *stretches)
{
    const struct amount *whole = &wait->amount;
    size_t count = 0;
    if (whole->woken_ns || !whole->wait_ns)
        parts[count++] = (struct wait_part){.holder = whole->woken_ns ? WOKEN : NO_HOLDER,
                                            .wait_ns = whole->woken_ns,
                                            .sleep_ns = whole->woken_ns,
                                            .woken_ns = whole->woken_ns};
    uint64_t span_ns = whole->wait_ns - wait->last_woken_ns;
    uint64_t blocked_ns = whole->wait_ns - whole->woken_ns;
    uint64_t sleep_ns = whole->sleep_ns - whole->woken_ns;
    for (size_t i = 0; i < stretches->count; i++) {
        const struct stretch *stretch = &stretches->each[i];
        uint64_t ns = take_share(&blocked_ns, stretch->ns, span_ns);
        span_ns -= stretch->ns;
        if (ns)
            parts[count++] = (struct wait_part){
                stretch->holder, ns, .sleep_ns = take_share(&sleep_ns, ns, blocked_ns + ns)};
    }
    parts[0].beaten = whole->beaten;
    return count;
}

static bool holder_passes(const struct divider *divider, const struct context_ref *waiter,
                          uint32_t holder)
{
    struct context context = holders_behind(&divider->profiles->holders, &waiter->context, holder);
    return conditions_pass(divider->holder_conditions, &context, true);
}

/* Drops the parts that --where refuses, from the list and from the wait. Returns how many stay. */
static size_t filter_parts(const struct divider *divider, struct pending_wait *pending,
                           struct wait_part *parts, size_t count)
{
    struct amount *whole = &pending->wait.amount;
    size_t kept = 0;
    for (const struct wait_part *part = parts; part < parts + count; part++) {
        if (holder_passes(divider, pending->waiter, part->holder)) {
            parts[kept++] = *part;
            continue;
        }
        whole->uncounted_ns += part->wait_ns;
        whole->wait_ns -= part->wait_ns;
        whole->sleep_ns -= part->sleep_ns;
        whole->woken_ns -= part->woken_ns;
        whole->beaten -= part->beaten;
    }
    return kept;
}

static void divide(struct divider *divider, struct pending_wait *pending)
{
    const struct traced_waits *wait = &pending->wait;
    struct context_ref *waiter = pending->waiter;
    struct stretches stretches =
        releases_split(divider->releases, waiter->context.target.address, wait->start_ns,
                       wait->woken_at_ns, !wait->amount.unfinished);
    if (divider->parts->len <= stretches.count)
        g_array_set_size(divider->parts, stretches.count + 1);
    struct wait_part *parts = (struct wait_part *)divider->parts->data;
    size_t count = make_parts(parts, wait, &stretches);
    if (divider->holder_conditions) {
        count = filter_parts(divider, pending, parts, count);
        if (!count)
            return;
        profile_set_count(divider->profiles, waiter, &wait->amount, true);
    }
    profile_set_charge_parts(divider->profiles, waiter, &wait->amount, parts, count);
    profile_set_note(divider->profiles, &waiter->context, wait, &stretches);
}

/* Returns the earliest start of the waits that stay pending. */
static uint64_t divide_ended_by(struct divider *divider, uint64_t time_ns)
{
    struct pending_wait *all = (struct pending_wait *)divider->pending->data;
    uint64_t earliest_ns = UINT64_MAX;
    guint kept = 0;
    for (guint i = 0; i < divider->pending->len; i++) {
        if (all[i].wait.woken_at_ns + all[i].wait.last_woken_ns <= time_ns) {
            divide(divider, &all[i]);
            context_ref_release(all[i].waiter);
        } else {
            earliest_ns = MIN(earliest_ns, all[i].wait.start_ns);
            all[kept++] = all[i];
        }
    }
    g_array_set_size(divider->pending, kept);
    return earliest_ns;
}

void divider_flush(struct divider *divider)
{
    releases_interrupt(divider->releases, divider->settled_ns);
    divide_ended_by(divider, UINT64_MAX);
}

void divider_begin(struct divider *divider, uint64_t time_ns)
{
    divider_flush(divider);
    releases_free(divider->releases);
    const struct clip *clip = divider->profiles->clip;
    uint64_t until_ns = clip->range.until_ns;
    divider->releases =
        releases_new(MOST_RELEASES, until_ns == RANGE_OPEN ? 0 : clip->origin_ns + until_ns);
    releases_forget(divider->releases, time_ns);
    divider->settled_ns = time_ns;
    divider->is_losing = divider->has_just_lost = false;
}

void divider_add_waits(struct divider *divider, struct context_ref *waiter,
                       const struct traced_waits *waits)
{
    struct profile_set *profiles = divider->profiles;
    if (waits->was_queued && profiles->needs_holders) {
        /* Under conditions on the holder, how much of the wait counts is not known yet. */
        if (!divider->holder_conditions)
            profile_set_count(profiles, waiter, &waits->amount, true);
        struct pending_wait pending = {context_ref_keep(waiter), *waits};
        if (g_array_append_val(divider->pending, pending)->len == MOST_PENDING_WAITS)
            divider_flush(divider);
    } else if (!divider->holder_conditions || holder_passes(divider, waiter, NO_HOLDER)) {
        profile_set_count(profiles, waiter, &waits->amount, false);
        profile_set_note(profiles, &waiter->context, waits, &(struct stretches){0});
    }
}

void divider_add_release(struct divider *divider, struct context_ref *releaser, uint64_t address,
                         uint64_t time_ns)
{
    if (!divider->profiles->needs_holders || !address)
        return;
    uint32_t holder = profile_set_holder(divider->profiles, releaser, divider->releases);
    releases_add(divider->releases, address,
                 (struct release){time_ns, holder, releaser->context.pid});
}

void divider_note_loss(struct divider *divider, bool goes_on)
{
    releases_interrupt(divider->releases, divider->settled_ns);
    divider->is_losing = goes_on;
    divider->has_just_lost = true;
}

void divider_progress(struct divider *divider, uint64_t time_ns, uint64_t settled_ns,
                      uint64_t open_since_ns)
{
    /* The recorder reads its clock before its count of losses, so a loss may be after time_ns. */
    if (!divider->is_losing && !divider->has_just_lost)
        releases_resume(divider->releases, time_ns);
    divider->has_just_lost = false;
    divider->settled_ns = MAX(divider->settled_ns, settled_ns);
    uint64_t pending_since_ns = divide_ended_by(divider, divider->settled_ns);
    releases_forget(divider->releases, MIN(open_since_ns, pending_since_ns));
}
