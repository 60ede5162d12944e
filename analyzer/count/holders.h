/*
 * Numbers the holders of LWLocks. Processes get different numbers only if they differ in something
 * that the report shows, since every number can add a part to a wait.
 */
#pragma once

#include "analyzer/count/releases.h"
#include "analyzer/model/context.h"

/* The number after NO_HOLDER stands for the time from a wake-up until the waiter runs. */
#define WOKEN 1

struct holders {
    bool wants_pid, wants_stack, wants_query;
    bool may_fold;  /* no key that was asked for needs every holder's stack or query */
    guint most;     /* until the next renumbering */
    GPtrArray *all; /* by number */
    GHashTable *numbers;
};

/* Leaves the wants and may_fold as they are. */
void holders_init(struct holders *holders);
void holders_clear(struct holders *holders);

uint32_t holders_number(struct holders *holders, const struct context *releaser);

/* The waiter's context, for the part of its wait that was behind this holder. */
struct context holders_behind(const struct holders *holders, const struct context *waiter,
                              uint32_t number);

/*
 * Once the holders are many, drops those that no release refers to, and returns true: all numbers
 * have changed then. If too many are left, the lightest are folded into OTHERS_NAME.
 */
bool holders_renumber(struct holders *holders, struct releases *releases);
