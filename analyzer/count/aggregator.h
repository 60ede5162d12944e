/*
 * Adds a trace's waits to a profile. A wait crosses the analyzer's files in this order:
 *
 *   read/trace.c, stream.c   choose the parts of a stored trace, or the live sessions
 *   read/babeltrace/         decodes CTF into plain events, in a child process
 *   read/sections.c          drops repeated sections, and moves all times to one clock
 *   read/replay.c            checks the numbers, and gets the wait's context from definitions.c
 *   count/aggregator.c       cuts it to --since and --until, and applies --where (filter/)
 *   count/divider.c          divides a queued wait among its holders (releases.c, holders.c)
 *   count/profile_set.c      finds its row in the profile and in each detail
 *   model/profile.c          adds it to the row's totals, histogram and timeline
 *   findings/, formats/      read the finished profile
 */
#pragma once

#include "analyzer/count/divider.h"

struct aggregator {
    struct profile *profile;
    struct profile_set *profiles;
    struct divider *divider; /* takes the trace's releases and progress directly */
    struct filter *filter;   /* NULL unless it picks waits */
    struct clip clip;
    bool has_begun;
    uint64_t waits, wait_ns; /* filtered out or not: only for the check of overflow */
    uint64_t sampled_until_ns;
};

struct aggregator *aggregator_new(struct profile *profile);
void aggregator_free(struct aggregator *aggregator);

/*
 * Recording starts at this time, or starts again after a gap. The first call gives the profile its
 * start, whose unix_time_ns must be in the overview by then.
 */
void aggregator_begin(struct aggregator *aggregator, uint64_t time_ns);

/* Adds nothing and returns false if a total would overflow. */
bool aggregator_add_waits(struct aggregator *aggregator, struct context_ref *waiter,
                          const struct traced_waits *waits);

/* As in the `activity` event. */
void aggregator_add_activity(struct aggregator *aggregator, uint64_t time_ns,
                             const uint64_t ns[ACTIVITY_CLASSES]);

/* Counts the waits that are still held back. */
void aggregator_finish(struct aggregator *aggregator);
