/* The lists of hooks, one for each file here, and what the files with no header export. */
#pragma once

#include "preload/patch/install.h"

extern const struct hook spinlock_hooks[], lwlock_hooks[], wakeup_hooks[], lock_manager_hooks[],
    shared_memory_hooks[], statement_hooks[], checkpoint_hooks[], system_call_hooks[],
    children_hooks[];

/* Before the hooks are in place. False if there is no memory. */
bool children_prepare(void);

/* After they are: takes a slot for this process. */
void children_start(enum role role);

/* After the hooks are in place. */
void lock_manager_start(void);

/* The heavyweight lock that is being taken or released, if `site` is in the code for that. */
const struct lock_tag *lock_manager_tag(const void *site);

/* For a postmaster that made its shared memory before the attach: notes the structures in it. */
void shared_memory_find_structures(void);

/* A checkpoint also ends when its process cleans up after an error, and at a crash restart. */
void checkpoint_note_error(void);
void checkpoint_note_restart(void);
