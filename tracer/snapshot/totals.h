/* The server's own counters of waits and holds, summed over its slots. */
#pragma once

#include "tracer/server/live.h"

struct wait_totals {
    uint64_t waits, wait_ns, acquisitions;
    uint64_t weighted_hold_ns, hold_weight;
};

struct wait_totals wait_totals_since(struct wait_totals now, struct wait_totals earlier);

/* 0 if no hold was sampled. */
uint64_t wait_totals_mean_hold_ns(struct wait_totals totals);

/* The exact counters of every lock, since the library was loaded. */
void live_totals(const struct live *live, struct wait_totals totals[NAME_LIMIT]);

/* The waits and their time, over all locks. */
struct wait_totals wait_totals_sum(const struct wait_totals totals[NAME_LIMIT]);

/*
 * Time lost, interval by interval. The counters learn of a wait only when it ends, which would hide
 * a hang and then show it all at once. So an open wait is counted as it goes, and what was counted
 * in advance is taken off when the counters catch up.
 */
struct time_lost *time_lost_new(void);
void time_lost_free(struct time_lost *time_lost);

/* For each lock, since the last call. */
void time_lost_read(struct time_lost *time_lost, const struct live *live, uint64_t now,
                    uint64_t lost_ns[NAME_LIMIT]);
