/* lock_probe: an extension that takes locks for known times from known functions. */
#pragma once

#include "postgres.h"

#include "fmgr.h"
#include "port/atomics.h"
#include "storage/lwlock.h"
#include "storage/spin.h"

/* A function that tests expect in a stack, under exactly its own name. */
#if __has_attribute(noipa)
#define KNOWN_FRAME __attribute__((noipa))
#else
#define KNOWN_FRAME __attribute__((noinline))
#endif

/* The two words are equal whenever no writer holds their lock. */
struct guarded_counter {
    volatile int64 first;
    volatile int64 second;
};

struct probe {
    LWLock lwlock; /* of the tranche "lock_probe" */
#if PG_VERSION_NUM >= 170000
    pg_atomic_uint64 lwlock_variable;
#else
    uint64 lwlock_variable;
#endif
    struct guarded_counter lwlock_counter;

    slock_t spinlock;
    struct guarded_counter spinlock_counter;

    /* A holder and its waiters meet through these, so that no test has to guess with a sleep. */
    volatile bool held;
    pg_atomic_uint32 arrivals;
};

/* Made on first use, so that the extension works without being preloaded. */
struct probe *probe_attach(void);

/* Finds the row for a text argument in a table whose rows begin with their name. */
#define PROBE_CHOOSE(table, argument)                                                              \
    probe_choose(table, lengthof(table), sizeof((table)[0]), PG_GETARG_TEXT_PP(argument))
const void *probe_choose(const void *table, size_t rows, size_t row_size, const text *name);
