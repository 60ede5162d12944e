/* What is known of a whole recording or of one interval of `top`, beside the waits themselves. */
#pragma once

#include <jansson.h>

#include "analyzer/model/stats/timeline.h"
#include "preload/abi/blind_spots.h"
#include "tracer/schema.h"

/* Of more gaps than this, the longest are kept: a timeline could not show the others. */
#define MOST_GAPS_KEPT 128

/* Names are interned. */
struct overview {
    struct filter *filter; /* may be NULL; set it before there are waits, and see filter.h */
    const GPtrArray *filter_notes; /* NULL until filter_finish */
    const char *host, *server_version;
    uint64_t cpus;
    uint64_t unix_time_ns, duration_ns; /* the time that some section covers */
    uint64_t span_ns;                   /* from the start to the end, with any gaps */
    uint64_t recordings;
    bool lacks_earlier_parts, has_gaps;
    size_t gap_count;
    struct range gaps[MOST_GAPS_KEPT]; /* in the span, not recorded; in the order of time */
    const char *saved_after;           /* what led to the snapshots; NULL if there are none */
    const char *damage;                /* where reading stopped, and why; NULL if undamaged */
    const char *ended_because;         /* NULL if it ended as asked, or no reason was saved */
    uint64_t threshold_ns;             /* shorter waits that did not sleep were sampled */
    bool complete;                     /* the recorder saw it to its end */
    uint64_t lost_waits;
    uint64_t lost_wait_ns; /* of the lost waits whose length is known */
    uint64_t lttng_losses; /* how often LTTng dropped something; lost_waits is then a guess */
    uint64_t untracked_processes;
    uint64_t blind_spots; /* bits of enum blind_spot */
    bool has_exact;
    uint64_t exact_waits, exact_wait_ns; /* the server's own counters */
    uint64_t cache_line_bytes;           /* 0 if unknown */
    bool has_raw_queries, has_damaged_names, has_folded_stacks;
    uint64_t lost_releases;
    uint64_t activity_ns[ACTIVITY_CLASSES]; /* how active processes spent their time, as sampled */
};

uint64_t overview_active_ns(const struct overview *overview);

/* Of that, the time in spinlocks and LWLocks. */
uint64_t overview_locked_ns(const struct overview *overview);

/* How much of a stretch of the span was recorded. */
uint64_t overview_recorded_ns(const struct overview *overview, uint64_t from_ns, uint64_t to_ns);

/* One sentence for each thing that the rows miss. Every view and format prints this list. */
GStrv overview_caveats(const struct overview *overview);

/* An array of those sentences. Frees the list. */
json_t *caveats_json(GStrv caveats);

/* An array of their names. */
json_t *blind_spots_json(uint64_t blind_spots);

/* Whether the server may have had waits, or holders, that the library could not see. */
bool overview_misses_waits(const struct overview *overview);
bool overview_misses_holders(const struct overview *overview);
