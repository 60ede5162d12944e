/* Cuts a wait down to the part that lies within the recording, --since and --until. */
#pragma once

#include "analyzer/model/profile.h"

/* One wait, or a sample of short ones that ended by start_ns. Times are on the trace's clock. */
struct traced_waits {
    struct amount amount; /* clip_waits sets its from_ns and to_ns */
    bool was_queued, is_sample;
    uint64_t start_ns;
    uint64_t last_woken_ns; /* how long the waiter needed to get a CPU after its last wake-up */
    uint64_t woken_at_ns;   /* set by clip_waits: that wake-up or the end, even if out of range */
};

struct clip {
    uint64_t origin_ns; /* the start of the recording, on the trace's clock */
    struct range range;
    bool keeps_earlier_time; /* the part of a wait before origin_ns counts too */
};

/* False if nothing of them is left. */
bool clip_waits(const struct clip *clip, struct traced_waits *waits);
