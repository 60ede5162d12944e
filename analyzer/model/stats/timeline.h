/*
 * Wait time over the course of a recording, in equal buckets from the profile's start.
 *
 * Set `has_timeline` in a profile (or in one of its details) before it has waits, and each of its
 * rows gets a timeline, at 2 kB a row. profile_regroup adds timelines up, so regrouping by lock
 * gives one for each lock. A format asks for this with `needs_timeline`. To read them:
 *
 *     struct buckets buckets = timeline_buckets(profile->overview.span_ns, TIMELINE_BUCKETS);
 *     for (size_t i = 0; i < buckets.count; i++)
 *         use(i * buckets.width_ns, timeline_at(row->timeline, buckets, i));
 *
 * A row's buckets add up to its wait_ns exactly. A wait is spread evenly over the time that it
 * covers, and so is each holder's part of it. The profile's `checkpoints` and `strategy_marks` are
 * on the same axis.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "analyzer/model/stats/histogram.h"
#include "common/units.h"

#define RANGE_OPEN UINT64_MAX

/* A stretch of time. In a profile or a filter, it counts from the start of the recording. */
struct range {
    uint64_t since_ns, until_ns;
};

/* How much of the time from from_ns to to_ns is in the range. */
static inline uint64_t range_overlap(struct range range, uint64_t from_ns, uint64_t to_ns)
{
    from_ns = MAX(from_ns, range.since_ns);
    to_ns = MIN(to_ns, range.until_ns);
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

/* The share of `value` that `part` is of `whole`; all of it if both are 0. */
static inline uint64_t share_of(uint64_t value, uint64_t part, uint64_t whole)
{
    return part == whole ? value : (unsigned __int128)value * part / whole;
}

#define TIMELINE_BUCKETS 256

/* NULL is the empty timeline. Free it with g_free. */
struct timeline;

void timeline_add(struct timeline **timeline, uint64_t from_ns, uint64_t to_ns, uint64_t wait_ns);
void timeline_merge(struct timeline **into, const struct timeline *from);

/* The last bucket may reach past the end of the recording. */
struct buckets {
    size_t count;
    uint64_t width_ns; /* a millisecond, doubled as often as need be */
};

/* The narrowest that cover the duration; `most` is from 1 to TIMELINE_BUCKETS. */
struct buckets timeline_buckets(uint64_t span_ns, size_t most);

/* The wait time in one bucket. */
uint64_t timeline_at(const struct timeline *timeline, struct buckets buckets, size_t index);

/* A latency histogram over time: a pair of timelines for each band. NULL is the empty one. */
struct band_timelines {
    struct timeline *counts[HISTOGRAM_BANDS]; /* a wait counts where it ends */
    struct timeline *ns[HISTOGRAM_BANDS];
};

void band_timelines_merge(struct band_timelines **into, const struct band_timelines *from);
void band_timelines_free(struct band_timelines *bands);
