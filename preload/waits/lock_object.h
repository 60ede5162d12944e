/* Which one of its kind a lock is, and what it guards. */
#pragma once

#include "preload/abi/segment.h"
#include "preload/patch/install.h"

#pragma GCC visibility push(hidden)

extern const struct hook target_hooks[];

/* After the hooks are in place, and the built-in tranches have their names. */
void targets_start(void);

void target_note_structure(const char *name, const void *start, size_t bytes);

/* Fills in all but the address. `site` is where the lock was asked for. */
void target_describe_lwlock(struct wait_target *target, uint16_t id, const void *site);

#pragma GCC visibility pop
