#include "analyzer/count/clip.h"

#include "analyzer/count/holders.h"

/* The trace tells when the last wake-up was. The rest of the sleep is taken to be spread evenly. */
static void keep_part(struct fed_waits *wait, uint64_t inside_ns, uint64_t last_woken_ns)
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

bool clip_waits(struct fed_waits *waits, uint64_t origin_ns, struct range range,
                bool keeps_earlier_time)
{
    struct amount *amount = &waits->amount;
    uint64_t end_ns = waits->start_ns + (waits->is_sample ? 0 : amount->wait_ns);
    uint64_t to_ns = end_ns - MIN(end_ns, origin_ns);
    uint64_t from_ns = to_ns - MIN(to_ns, amount->wait_ns);
    uint64_t inside_ns = range_overlap(range, from_ns, to_ns);
    bool ends_inside = (to_ns > range.since_ns || !range.since_ns) && to_ns <= range.until_ns;
    if (!ends_inside && (waits->is_sample || !inside_ns))
        return false;

    waits->woken_at_ns = end_ns - waits->last_woken_ns;
    amount->to_ns = range_overlap(range, 0, to_ns);
    amount->from_ns = amount->to_ns - inside_ns;
    if (keeps_earlier_time)
        inside_ns += amount->wait_ns - (to_ns - from_ns);
    if (!waits->is_sample && inside_ns < amount->wait_ns) {
        keep_part(waits, inside_ns,
                  range_overlap(range, to_ns - MIN(to_ns, waits->last_woken_ns), to_ns));
        if (!keeps_earlier_time)
            waits->start_ns = origin_ns + MAX(from_ns, range.since_ns);
    }
    return true;
}

/* Takes from *left the share that `part` is of `whole`, so that the last part takes the rest. */
static uint64_t take_share(uint64_t *left, uint64_t part, uint64_t whole)
{
    uint64_t share = *left == whole ? part : (unsigned __int128)*left * part / whole;
    *left -= share;
    return share;
}

/*
 * When a waiter was woken before its last time is not recorded, so that time comes out of all
 * stretches alike. So does spinning.
 */
size_t clip_into_parts(struct part *parts, const struct fed_waits *wait,
                       const struct stretches *stretches)
{
    const struct amount *whole = &wait->amount;
    size_t count = 0;
    if (whole->woken_ns || !whole->wait_ns)
        parts[count++] = (struct part){whole->woken_ns ? WOKEN : NO_HOLDER,
                                       .amount = {.wait_ns = whole->woken_ns,
                                                  .sleep_ns = whole->woken_ns,
                                                  .woken_ns = whole->woken_ns}};
    uint64_t span_ns = whole->wait_ns - wait->last_woken_ns;
    uint64_t blocked_ns = whole->wait_ns - whole->woken_ns;
    uint64_t sleep_ns = whole->sleep_ns - whole->woken_ns;
    for (size_t i = 0; i < stretches->count; i++) {
        const struct stretch *stretch = &stretches->each[i];
        uint64_t ns = take_share(&blocked_ns, stretch->ns, span_ns);
        span_ns -= stretch->ns;
        if (ns)
            parts[count++] = (struct part){
                stretch->holder,
                .amount = {.wait_ns = ns, .sleep_ns = take_share(&sleep_ns, ns, blocked_ns + ns)}};
    }
    parts[0].amount.beaten = whole->beaten;
    return count;
}
