/* Numbers the holders that a report tells apart. */
#pragma once

#include "analyzer/context.h"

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
    GPtrArray *all; /* by number */
    GHashTable *numbers;
};

/* Leaves the wants as they are. */
void culprits_init(struct culprits *culprits);
void culprits_clear(struct culprits *culprits);

uint32_t culprits_number(struct culprits *culprits, const struct context *releaser);
