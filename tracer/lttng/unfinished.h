/* The waits that are in the slots and not yet in the rings. */
#pragma once

#include "tracer/server/live.h"

struct present {
    GArray *waits;
    uint64_t time_ns;
};

struct present present_copy(const struct live *live, uint64_t least_age_ns);

/* Frees it. Parked waits are left out unless this is the end, since they will still come. */
void present_trace(struct present *present, bool is_the_end);

/* A hang often ends in a crash. Traces the long waits that have gone so since the last call. */
void present_watch_for_crash(const struct live *live);

/* The short waits of this recording that no sample stands for. */
void present_trace_unsampled(const struct live *live, uint32_t recording, uint64_t time_ns);
