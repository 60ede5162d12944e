/*
 * What to compare, and what came of it.
 *
 * A candidate is a choice of strategies. A block gives each candidate one slice of time, in random
 * order. A load run is a warm-up and then blocks. A scenario is a number of clients under one
 * variant of the server's settings. It gets one load run, or one in each round of restarts.
 */
#pragma once

#include "cli/cluster/throwaway.h"
#include "cli/compare/counters.h"
#include "tracer/server/control.h"

#define CANDIDATE_LIMIT 40

struct candidate {
    enum strategy strategies[FAMILY_COUNT]; /* NO_STRATEGY leaves that family as it is */
    char *name;
};

struct variant {
    char **settings; /* each "name=value" */
    char *name;      /* printable; NULL if it is the only variant */
};

struct plan {
    struct candidate candidates[CANDIDATE_LIMIT]; /* the first is stock */
    size_t candidate_count;
    GArray *variants; /* of struct variant; at least one */
    GArray *clients;  /* of unsigned; a lone 0 if the number is not known */
    unsigned rounds;

    char **command; /* empty to use the traffic that is there */
    bool load_lists_transactions;
    bool load_sets_length;     /* its -T or -t decides when the run ends */
    bool is_open_ended;        /* then run_ns is only a guess */
    uint64_t run_ns, slice_ns; /* a slice of 0 is fitted to the load */

    const struct throwaway_recipe *recipe; /* NULL for the user's server */
};

/* One candidate in one scenario. */
struct series {
    GArray *blocks, *rounds; /* of struct counters */
    struct counters total;
    struct ratio to_stock[MEASURE_COUNT];
    struct ratio to_first_variant; /* of throughput */
};

struct scenario {
    const struct variant *variant;
    unsigned clients;
    uint64_t slice_ns, settle_ns;
    struct series series[CANDIDATE_LIMIT];
};

struct comparison {
    struct plan plan;
    GArray *scenarios;   /* of struct scenario, by variant and then by clients */
    GPtrArray *measured; /* those of them that have results; set by results_work_out */
    GPtrArray *notes;    /* caveats about the figures, each a sentence */
    bool is_complete;

    /* While it runs. */
    const struct live *live;
    struct scratch scratch; /* for the load */
    GRand *random;
};

struct scenario *comparison_scenario(const struct comparison *comparison, size_t variant,
                                     size_t clients);

/* Adds a note, unless it is there already. */
void comparison_note(struct comparison *comparison, const char *format, ...) G_GNUC_PRINTF(2, 3);
