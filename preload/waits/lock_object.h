/* Describing an LWLock: which partition it is, and the page or heavyweight lock that it guards. */
#pragma once

#include "preload/abi/segment.h"

/* Before the first wait. */
void lock_objects_start(void);

/* Fills in all but the address. `site` is where the lock was asked for. */
void target_describe_lwlock(struct wait_target *target, uint16_t id, const void *site);
