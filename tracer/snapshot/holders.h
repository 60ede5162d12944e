/* Who holds which LWLock at this moment, read from the slots without stopping anybody. */
#pragma once

#include "tracer/server/live.h"

struct holder {
    uint64_t address; /* of the lock */
    uint64_t site;    /* the return address of the request, in that process */
    enum lock_mode mode;
    uint32_t pid; /* as the server knows it */
    uint16_t backend_type;
};

/* A `struct holder` for each hold of each process. */
GArray *holders_now(const struct live *live);

/* Whether the holder keeps a waiter from going on. */
bool holder_blocks(const struct holder *holder, const struct wait_context *waiter);
