#include "analyzer/count/clip.h"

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

bool clip_waits(const struct clip *clip, struct traced_waits *waits)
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
