/* Telling stuck from slow. */
#pragma once

#include "common/units.h"
#include "tracer/snapshot/open_waits.h"

#define STUCK_NS NS_PER_S
#define STUCK_SPIN_NS (3 * NS_PER_S)

/* The gravest first. */
enum alert_type {
    ALERT_DEADLOCK,
    ALERT_SPINLOCK,
    ALERT_CHAIN,   /* a wait behind a holder that is waiting too */
    ALERT_BLOCKED, /* a wait behind a holder that is not */
};

struct alert {
    enum alert_type type;
    GPtrArray *waits; /* each is behind the next one's process; in a deadlock, the last is too */
    guint others;     /* how many more wait for the same locks */
};

/*
 * Returns each `struct alert` once, the gravest first. Also points the `next` of each wait to
 * the wait of a holder that blocks it: the one that leads into a cycle, or else the farthest.
 */
GArray *alerts_find(struct present *present);

/* A wait and those that follow from it, up to the first that repeats. */
GPtrArray *chain_from(const struct open_wait *wait);
