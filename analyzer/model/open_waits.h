/* The waits that are in progress at one moment, on a live server or at the end of a trace. */
#pragma once

#include "analyzer/model/context.h"

struct open_wait {
    struct context context;
    GArray *holders; /* each a `struct context`; empty if none is seen. Waits may share it. */
    uint64_t start_ns, age_ns;
    uint32_t sequence; /* changes whenever the waiter wakes */

    bool is_steady;  /* the waiter did not wake while the holders were read */
    bool is_lasting; /* nor since the snapshot before */
    bool may_have_unseen_holder;
    const struct open_wait *next; /* see alerts_find */
};

/* Both lists keep the names and stacks of what is added to them. */
GArray *open_waits_new(void);
void open_waits_add(GArray *waits, struct open_wait wait);
GArray *holder_list_new(void);
void holder_list_add(GArray *holders, struct context holder);

static inline struct open_wait *wait_at(const GArray *waits, guint index)
{
    return &g_array_index(waits, struct open_wait, index);
}

static inline const struct context *holder_at(const struct open_wait *wait, guint index)
{
    return &g_array_index(wait->holders, struct context, index);
}

/* Oldest first. */
int open_wait_compare(const void *left, const void *right);

/* The same wait in a sorted list from another moment, or NULL if it is not in progress then. */
const struct open_wait *open_waits_find(GArray *waits, const struct open_wait *wait);

/* The holder that `next` is the wait of, or else the first. NULL if none is seen. */
const struct context *open_wait_main_holder(const struct open_wait *wait);
