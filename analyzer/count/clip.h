/* Cuts waits down to the part that a report counts, and that into its holders' parts. */
#pragma once

#include "analyzer/count/aggregator.h"
#include "analyzer/count/releases.h"
#include "analyzer/filter/range.h"

/*
 * Leaves the part that is in the range, of a recording that began at origin_ns, and sets its span.
 * False if there is none. With keeps_earlier_time, the part before origin_ns stays too.
 */
bool clip_waits(struct fed_waits *waits, uint64_t origin_ns, struct range range,
                bool keeps_earlier_time);

struct part {
    uint32_t holder;
    struct row *row;
    struct amount amount;
};

/* Fills from one part to one more than there are stretches, without rows. Returns how many. */
size_t clip_into_parts(struct part *parts, const struct fed_waits *wait,
                       const struct stretches *stretches);
