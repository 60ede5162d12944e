/* Which one of its kind a lock is, and what it guards. */
#pragma once

#include "preload/abi/segment.h"

/* Before the first wait. */
void lock_objects_start(void);

/* Fills in all but the address. `site` is where the lock was asked for. */
void target_describe_lwlock(struct wait_target *target, uint16_t id, const void *site);
