/* Numbers the holders that a report tells apart. */
#pragma once

#include "analyzer/count/releases.h"
#include "analyzer/model/context.h"

/* After NO_HOLDER, among the holders. */
#define WOKEN 1

/* Only as much of a releaser as some key asks for: the fewer differ, the fewer parts a wait has. */
struct culprit {
    uint64_t pid;
    const struct call_stack *stack;
    const char *query;
};

struct culprits {
    bool wants_pid, wants_stack, wants_query;
    bool may_fold;  /* no key that was asked for needs every holder's stack or query */
    guint most;     /* until the next renumbering */
    GPtrArray *all; /* by number */
    GHashTable *numbers;
};

/* Leaves the wants and may_fold as they are. */
void culprits_init(struct culprits *culprits);
void culprits_clear(struct culprits *culprits);

uint32_t culprits_number(struct culprits *culprits, const struct context *releaser);

/*
 * Once the holders are many, drops those that no release has any more, and returns true: all
 * numbers have changed then. If too many are left, the lightest become OTHERS_NAME.
 */
bool culprits_renumber(struct culprits *culprits, struct releases *releases);
