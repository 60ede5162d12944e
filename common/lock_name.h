#pragma once

#include <stdbool.h>

/*
 * Whether a lock is the one that someone typed: in any case, as "LWLock:LockManager",
 * "lock_manager" or "ProcArrayLock"; a spinlock also by its function alone, or its "file:line".
 */
bool lock_name_matches(const char *name, const char *typed);
