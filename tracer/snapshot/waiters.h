/* The waits in the slots at one moment, and who holds their locks. Nobody is stopped for this. */
#pragma once

#include "tracer/server/live.h"

struct holder {
    uint64_t site; /* the return address of the request, in that process */
    enum lock_mode mode;
    uint32_t pid; /* as the server knows it */
    uint16_t backend_type;
};

struct waiter {
    uint32_t slot;
    struct current_wait wait; /* open or parked */
    GArray *holders;          /* of its lock; all waiters for one lock share the array */
    bool is_steady;           /* it stayed asleep, or spun on, while the holders were read */
};

/* Each `struct waiter` whose wait began at least so long ago. *time_ns is when they were read. */
GArray *waiters_read(const struct live *live, uint64_t least_age_ns, uint64_t *time_ns);
