/* Finds waits that are stuck rather than slow, and says so in words. */
#pragma once

#include "analyzer/model/open_waits.h"
#include "analyzer/model/profile.h"
#include "common/units.h"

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
    const char *name, *label; /* of the type: for JSON, and for text */
    GArray *pids; /* uint64_t; each waits behind the next, and in a deadlock the last behind the
                     first */
    guint others; /* how many more wait for the same locks */
    char *text;
};

/*
 * Returns each `struct alert` once, the gravest first. Also points the `next` of each wait to
 * the wait of a holder that blocks it: the one that leads into a cycle, or else the farthest.
 */
GArray *alerts_find(GArray *open_waits);

/* The same, for the waits that were still open when a recording ended or the server crashed. */
GArray *profile_alerts(const struct profile *profile);

/* "pid 7 has waited 2.0 s for WALWrite, held by pid 8 in XLogFlush, which has waited..." */
char *chain_text(const struct open_wait *wait);

/* "pid 7 (checkpointer)" */
char *process_text(const struct context *context);
