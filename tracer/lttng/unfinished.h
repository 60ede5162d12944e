/* Traces the waits that are in the slots and not yet in the rings. */
#pragma once

#include "tracer/server/live.h"

struct unfinished {
    GArray *waiters;
    struct wait_context *holders; /* one for each waiter; with pid 0, none */
    uint64_t time_ns;
};

struct unfinished unfinished_read(const struct live *live, uint64_t least_age_ns);

/* Frees them. Parked waits are left out unless this is the end, since they will still come. */
void unfinished_trace(struct unfinished *all, bool is_the_end);

/* Traces the long waits whose process has died since the last call: a hang often ends so. */
void trace_crashed_waits(const struct live *live);

/* The short waits of this recording that have been counted, but are in no record yet. */
void trace_unsampled(const struct live *live, uint32_t recording, uint64_t time_ns);
