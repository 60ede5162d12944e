/* What a profile's details say about each lock, for the text and JSON reports. */
#pragma once

#include "analyzer/model/breakdown.h"

enum aspect {
    ASPECT_INSTANCES,
    ASPECT_OBJECTS,
    ASPECT_QUERIES,
    ASPECT_HOLDERS, /* the waiter's site against the holder's */
    ASPECT_HOLDER_STACKS,
    ASPECT_HOLDER_QUERIES,
    ASPECTS
};

extern const struct aspect_layout {
    const char *name, *keys;
    enum detail detail;
} aspect_layouts[ASPECTS];

/* How the time divides among a lock's instances. */
enum spread { SPREAD_UNKNOWN, SPREAD_ONE_HOT, SPREAD_SOME_HOT, SPREAD_EVEN };

struct lock_summary {
    struct row all;   /* without percentiles */
    uint64_t held_ns; /* behind a known holder */
    struct exact_totals exact;
    uint64_t requests; /* acquisitions, and waits that end without one; 0 if unknown */
    uint64_t partitions;
    enum spread spread;
    GPtrArray *rows[ASPECTS]; /* by falling time, without the unknown */
};

/* The row of instances that were too light to keep apart. */
bool row_is_of_others(const struct row *row);

/* The requests that had to wait. The server's counters lack those that were still waiting. */
static inline uint64_t summary_contended(const struct lock_summary *lock)
{
    return lock->exact.waits + lock->all.unfinished;
}

/* Neither behind a known holder nor woken. */
static inline uint64_t summary_unknown_ns(const struct lock_summary *lock)
{
    return lock->all.wait_ns - lock->all.woken_ns - lock->held_ns;
}

struct summary {
    GPtrArray *locks; /* by falling time, also those that were taken and never waited for */
    struct lock_summary total; /* has only `all` and held_ns */
    /* Each is an array of rows, one for each of two or more addresses, by falling time. */
    GPtrArray *cache_lines; /* by the falling time of their second row */
    GPtrArray *profiles;    /* these and the breakdowns own the rows */
    struct breakdown *breakdowns[ASPECTS];
};

struct summary *summary_new(const struct profile *with_details);
void summary_free(struct summary *summary);
typedef struct summary Summary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* Whether the trace shows that spinlocks and LWLocks are not what slows this server. */
bool profile_acquits_locks(const struct profile *profile);
