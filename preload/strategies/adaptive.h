/* The adaptive way to wait, for both kinds of lock. */
#pragma once

#include "preload/abi/segment.h"

struct contest {
    void *lock;
    enum lock_mode mode;
    bool (*attempt)(void *lock, enum lock_mode mode); /* must not write to a busy lock */
    enum strategy_family family;
};

/* Within an open wait. Returns false when it is time for PostgreSQL's own way. */
bool adaptive_acquire(const struct contest *contest);
