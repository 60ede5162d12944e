/* The waits in progress at one moment, and who is in their way. */
#pragma once

#include "tracer/snapshot/naming.h"

struct hold {
    struct holder raw;
    struct context context;
};

struct open_wait {
    struct wait_context raw;
    struct context context;
    uint64_t start_ns, age_ns;
    uint32_t slot, sequence;
    bool is_spin;
    GArray *holds; /* of this very lock; empty for a spinlock, which does not tell */

    /* The process was in this wait all the while that the holders were read. */
    bool is_steady;
    /* And it has not stirred since the snapshot before. */
    bool is_lasting;
    /* No holder is seen, but one that we cannot see may exist. */
    bool may_have_unseen_holder;
    /* See alerts_find. */
    const struct open_wait *next;
};

struct present {
    GArray *waits; /* oldest first */
    GHashTable *holds_by_address;
};

struct present *present_read(const struct live *live, struct naming *naming);
void present_free(struct present *present);

static inline struct open_wait *wait_at(const struct present *present, guint index)
{
    return &g_array_index(present->waits, struct open_wait, index);
}

/* The same wait at another moment, or NULL if it is not in progress then. */
const struct open_wait *present_find(const struct present *present, const struct open_wait *wait);

/* Sets is_lasting. */
void present_compare(struct present *present, const struct present *earlier);

/* Sets may_have_unseen_holder. */
void present_doubt_holders(struct present *present);
