/* The adaptive way to wait, for both kinds of lock. */
#pragma once

#include "preload/abi/segment.h"

struct busy_lock {
    void *lock;
    enum lock_mode mode;
    bool (*attempt)(void *lock, enum lock_mode mode); /* must not write to a busy lock */
    enum strategy_family family;
};

/* Needs an open wait. Returns false if it gives up; the caller then waits as PostgreSQL does. */
bool adaptive_acquire(const struct busy_lock *busy);
