/*
 * What a trace means. The events and their fields are in lttng/events.h.
 *
 * Decoding time grows with the number of fields, so all that waits have in common is defined once,
 * as a context, and a wait refers to it by id. Everything is defined before it is used. A later
 * definition of an id replaces the earlier one from there on, which keeps ids below
 * SCHEMA_ID_LIMIT and memory bounded on both sides. A definition captures what the ids in it meant
 * at that moment. Id 0 is never defined, and means unknown.
 *
 * All times are nanoseconds on the recording host's monotonic clock.
 */
#pragma once

#define SCHEMA_PROVIDER "pg_lockscope"
#define SCHEMA_VERSION 1
#define SCHEMA_ID_LIMIT (1u << 20)

enum schema_kind { SCHEMA_LWLOCK, SCHEMA_SPINLOCK };

/* The mode asked for. UNTIL_FREE is LWLockWaitForVar, which does not take the lock. */
enum schema_mode { SCHEMA_EXCLUSIVE, SCHEMA_SHARED, SCHEMA_UNTIL_FREE };
