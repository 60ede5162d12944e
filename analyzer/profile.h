/* Waits, grouped into rows. Whatever has waits fills a profile, and every format writes one. */
#pragma once

#include "analyzer/histogram.h"
#include "analyzer/keys.h"

/* What is known of the whole recording, beside the rows. Names are interned. */
struct overview {
    const char *host, *server_version;
    uint64_t cpus;
    uint64_t unix_time_ns, duration_ns;
    uint64_t threshold_ns; /* shorter waits that did not sleep were sampled */
    bool complete;         /* the recorder saw it to its end */
    uint64_t lost_waits;
    uint64_t lost_wait_ns; /* of the lost waits whose length is known */
    uint64_t lttng_losses; /* how often LTTng dropped something; lost_waits is then a guess */
    uint64_t untracked_processes;
    bool has_exact;
    uint64_t exact_waits, exact_wait_ns; /* the server's own counters */
};

/* A strategy that is in force from some time on: for one lock, or for the others of its kind. */
struct strategy_mark {
    uint64_t after_ns; /* the start of the recording */
    const char *kind, *lock, *strategy;
};

struct row {
    const struct grouping *grouping;
    struct context context; /* of the row's first wait: only the grouping's keys hold for all */
    uint64_t wait_ns, sleep_ns;
    struct histogram lengths; /* its count is the row's */
};

struct profile {
    struct overview overview;
    struct grouping grouping;
    uint64_t waits, wait_ns;
    GHashTable *rows;
    GArray *strategy_marks;
};

struct profile *profile_new(const struct grouping *grouping);
void profile_free(struct profile *profile);
typedef struct profile Profile; /* g_autoptr needs a name of one word */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* The row that a context belongs to. It lives as long as the profile: look it up once. */
struct row *profile_row(struct profile *profile, const struct context *context);

/*
 * Adds `count` waits, at least one, that took wait_ns in all; each is taken to be of their mean
 * length. Adds nothing and returns false if a total would overflow.
 */
bool profile_add(struct profile *profile, struct row *row, uint64_t count, uint64_t wait_ns,
                 uint64_t sleep_ns);

/* The same waits, grouped by some of the profile's keys. */
struct profile *profile_regroup(const struct profile *profile, const struct grouping *grouping);

/* The rows that have waits, by falling wait_ns. The rows stay the profile's. */
GPtrArray *profile_ranking(const struct profile *profile);

/* The numbers of a row, as machine-readable formats name them. */
#define ROW_MEASURES 7
struct measures {
    struct {
        const char *name;
        uint64_t value;
    } each[ROW_MEASURES];
};
struct measures row_measures(const struct row *row);
