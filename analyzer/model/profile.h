/* Waits, grouped into rows. Whatever has waits fills a profile, and every format writes one. */
#pragma once

#include "analyzer/model/keys.h"
#include "analyzer/model/overview.h"
#include "analyzer/model/stats/timeline.h"

/* The server's own counters for one lock. The last two are 0 if unknown; hold_ns is a mean. */
struct exact_totals {
    const char *lock, *kind;
    uint64_t waits, wait_ns, acquisitions, hold_ns;
};

/* A strategy that is in force from some time on: for one lock, or for the others of its kind. */
struct strategy_mark {
    uint64_t after_ns; /* the start of the recording */
    const char *kind, *lock, *strategy;
};

/* A checkpoint or restartpoint, on the same axis. One that began earlier is from 0. */
struct checkpoint_mark {
    uint64_t from_ns, to_ns; /* to_ns is STILL_RUNNING if the trace does not have its end */
};
#define STILL_RUNNING UINT64_MAX

/*
 * Under a key that splits waits, a row has the parts of waits that fall to it: a wait counts in
 * each row that has a part, with that part's length. Times and `beaten` still add up.
 */
struct row {
    const struct grouping *grouping;
    struct context context; /* of the row's first wait: only the grouping's keys hold for all */
    uint64_t wait_ns, sleep_ns;
    uint64_t woken_ns; /* of the sleep: woken, but without a CPU yet */
    uint64_t beaten;   /* how often a waiter woke only to sleep again */
    uint64_t unfinished;
    struct histogram lengths;     /* its count is the row's */
    struct timeline *timeline;    /* see timeline.h */
    struct band_timelines *bands; /* only in DETAIL_LENGTH_TIMES; never regrouped */
    size_t number;                /* in the order of making */
    uint64_t head_start_ns;       /* see thinning.c */
    size_t sum_index;             /* scratch space of profile_set.c */
};

/*
 * The same waits in small groupings of their own, as all these keys at once would make too many
 * rows. Regroup them as needed. Their rows have a count and a longest wait, but no percentiles.
 * They are bounded: see thinning.h.
 */
enum detail {
    DETAIL_TARGETS, /* lock, kind, mode, stack, extension, and the keys of the target */
    DETAIL_QUERIES, /* lock, kind, query, query_id */
    DETAIL_HOLDERS, /* lock, kind, site, state, holder_stack, holder_query */
    /* These have timelines, and are NULL without profile_add_timed_details. */
    DETAIL_HOLDER_TIMES, /* lock, kind, state, holder_stack */
    DETAIL_LENGTH_TIMES, /* lock, kind; with percentiles and bands */
    DETAILS
};

/* Its context is kept, and has a holder if known: the last if unfinished, else the longest. */
struct single_wait {
    struct context context;
    uint64_t wait_ns;
    uint64_t end_ns;        /* of an unfinished wait, on the trace's clock */
    bool has_holder_at_end; /* that holder still had the lock then */
};

struct profile {
    struct overview overview;
    struct grouping grouping;
    uint64_t waits, wait_ns;
    GHashTable *rows;
    size_t rows_made;
    GArray *strategy_marks, *exact_totals, *unfinished_waits; /* the last by falling length */
    struct single_wait longest_wait;                          /* of the finished ones */
    struct profile *details[DETAILS]; /* NULL without profile_add_details; they have only rows */
    bool is_detail;
    bool is_bounded;                 /* set it before there are waits; every detail is anyway */
    guint thin_at_rows;              /* 0 until it was first thinned */
    uint64_t head_start_ns;          /* of a new row: see thinning.c */
    struct transient_needs needs;    /* rows have no other stacks or queries */
    struct wait_writer *wait_writer; /* may be NULL; the profile frees it */
    bool has_timeline, has_bands;
    GArray *checkpoints;
};

struct profile *profile_new(const struct grouping *grouping);
void profile_free(struct profile *profile);
typedef struct profile Profile; /* g_autoptr needs a name of one word */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Call it before there are waits. Text and JSON reports of a trace always have details. */
void profile_add_details(struct profile *profile);
void profile_add_timed_details(struct profile *with_details);

/* The row that a context belongs to. It lives until profile_thin: look it up once. */
struct row *profile_row(struct profile *profile, const struct context *context);

/*
 * Adds `count` waits, at least one, that took wait_ns in all; each is taken to be of their mean
 * length. Adds nothing and returns false if a total would overflow.
 */
bool profile_add(struct profile *profile, struct row *row, uint64_t count, uint64_t wait_ns,
                 uint64_t sleep_ns);

/* Some waits, or a part of one; the fields are a row's. */
struct amount {
    uint64_t count, wait_ns, sleep_ns, woken_ns, beaten, unfinished;
    uint64_t from_ns, to_ns; /* when, from the profile's start */
    uint64_t uncounted_ns;   /* of one wait's length: outside the recording, or filtered out */
};

/* One wait, or a sample of short ones, as the profile has counted it. */
struct counted_wait {
    struct context context; /* with its last holder */
    struct amount amount;
    bool is_sample;
    bool was_handed_over; /* that holder's release ended the wait, within the report's range */
    uint64_t release_ns;  /* when, from the profile's start */
};

/* For a format that shows single waits. It gets them roughly in the order of their ends. */
struct wait_writer {
    void (*write)(struct wait_writer *writer, const struct counted_wait *wait);
    void (*free)(struct wait_writer *writer);
};

/* The two halves of profile_add: a wait is counted once, and may then be charged in parts. */
bool profile_count(struct profile *profile, const struct amount *amount);
void profile_charge(const struct profile *profile, struct row *row, const struct amount *amount);

void row_merge(struct row *into, const struct row *from);

/* The same rows, totals and overview, grouped by a list of some of the profile's keys. */
struct profile *profile_regroup(const struct profile *profile, const char *keys);

/* The rows that have waits, by falling wait_ns. The rows stay the profile's. */
GPtrArray *profile_ranking(const struct profile *profile);

/* The numbers of a row, as machine-readable formats name them. */
#define ROW_MEASURES 10
struct measures {
    struct {
        const char *name;
        uint64_t value;
    } each[ROW_MEASURES];
};
struct measures row_measures(const struct row *row);
