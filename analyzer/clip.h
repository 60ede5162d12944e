/* Cuts waits down to the part that a report counts. */
#pragma once

#include "analyzer/feed.h"
#include "analyzer/range.h"

/*
 * Leaves the part that is in the range, of a recording that began at origin_ns, and sets its span.
 * False if there is none. With keeps_earlier_time, the part before origin_ns stays too.
 */
bool clip_waits(struct fed_waits *waits, uint64_t origin_ns, struct range range,
                bool keeps_earlier_time);
