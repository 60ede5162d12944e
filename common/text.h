/* Text that came from a server, a trace or a user. */
#pragma once

#include <glib.h>

#include "common/same_name.h"

/* A copy in valid UTF-8 on one line, with nothing that a terminal would act on. */
char *text_printable(const char *text);

/*
 * Whether a lock is the one that someone typed: in any case, as "LWLock:LockManager",
 * "lock_manager" or "ProcArrayLock"; a spinlock also by its function alone, or its "file:line".
 */
bool lock_name_matches(const char *name, const char *typed);
