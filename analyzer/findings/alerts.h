/* Telling stuck from slow. */
#pragma once

#include "common/units.h"
#include "tracer/snapshot/open_waits.h"

#define STUCK_NS NS_PER_S
#define STUCK_SPIN_NS (3 * NS_PER_S)

/* The gravest first. */
enum trouble_type {
    TROUBLE_DEADLOCK,
    TROUBLE_SPINLOCK,
    TROUBLE_CHAIN,   /* a wait behind a holder that is waiting too */
    TROUBLE_BLOCKED, /* a wait behind a holder that is not */
};

struct trouble {
    enum trouble_type type;
    GPtrArray *waits; /* each is behind the next one's process; in a deadlock, the last is too */
    guint others;     /* how many more wait for the same locks */
};

/*
 * Returns each `struct trouble` once, the gravest first. Also points the `next` of each wait to
 * the wait of a holder that blocks it: the one that leads into a cycle, or else the farthest.
 */
GArray *troubles_find(struct present *present);

/* A wait and those that follow from it, up to the first that repeats. */
GPtrArray *chain_from(const struct open_wait *wait);
