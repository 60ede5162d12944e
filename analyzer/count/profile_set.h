/* Counts each wait in a profile and in all its details, and caches the rows that it goes to. */
#pragma once

#include "analyzer/count/context_ref.h"
#include "analyzer/count/holders.h"

#define ROW_CACHE_BITS 15

/* One wait, or a sample of short ones that ended by start_ns. Times are on the trace's clock. */
struct traced_waits {
    struct amount amount; /* clip_waits sets its from_ns and to_ns */
    bool was_queued, is_sample;
    uint64_t start_ns;
    uint64_t last_woken_ns; /* how long the waiter needed to get a CPU after its last wake-up */
    uint64_t woken_at_ns;   /* set by clip_waits: that wake-up or the end, even if out of range */
};

/* The time that counts: that of the recording, between --since and --until. */
struct clip {
    uint64_t origin_ns; /* the start of the recording, on the trace's clock */
    struct range range;
    bool keeps_earlier_time; /* the part of a wait before origin_ns counts too */
};

struct profile_set {
    size_t count;
    struct profile *each[MOST_PROFILES]; /* the profile itself, then its details */
    bool splits[MOST_PROFILES];          /* whether each has a key that splits waits */
    bool needs_holders;
    struct holders holders;
    const struct clip *clip;
    unsigned generation; /* grows whenever rows go away, or holders get new numbers */
    GArray *row_sums;    /* scratch space for one wait */
    struct cached_row {
        const struct row *without_holder;
        uint32_t holder;
        struct row *row;
    } row_cache[1 << ROW_CACHE_BITS];
};

/* The time of one wait that was behind one holder. */
struct wait_part {
    uint32_t holder;
    uint64_t wait_ns, sleep_ns, woken_ns, beaten;
};

/* The keys of which the profile or its filter needs every value. */
struct grouping profile_exact_keys(const struct profile *profile);

struct profile_set *profile_set_new(struct profile *profile, const struct clip *clip);
void profile_set_free(struct profile_set *set);

/* Adds to all totals and rows. With parts_follow, it skips the rows of profiles that split. */
void profile_set_count(struct profile_set *set, struct context_ref *waiter,
                       const struct amount *amount, bool parts_follow);

/* Adds to the rows that were skipped. */
void profile_set_charge_parts(struct profile_set *set, struct context_ref *waiter,
                              const struct amount *whole, const struct wait_part *parts,
                              size_t count);

/* Keeps a wait that is unfinished or the longest so far, and gives any to the wait writer. */
void profile_set_note(struct profile_set *set, const struct context *waiter,
                      const struct traced_waits *waits, const struct stretches *stretches);

/* The releaser's number as a holder. May renumber the holders of the earlier releases. */
uint32_t profile_set_holder(struct profile_set *set, struct context_ref *releaser,
                            struct releases *releases);
