/* Adds a trace's waits to a profile. docs/internals.md gives the files that a wait crosses. */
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
