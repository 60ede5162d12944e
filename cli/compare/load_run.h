/* One run of the load, under strategies that change from slice to slice. */
#pragma once

#include "cli/compare/comparison.h"

struct site {
    const struct live *live;
    struct scratch *scratch;
    GRand *random;
};

/* Adds its whole blocks to the point, even if it then fails or is interrupted. */
bool visit_run(struct comparison *comparison, struct point *point, const struct site *site,
               GError **error);

uint64_t visit_shortest_slice_ns(const struct plan *plan);

/* The least time in which a visit can give an interval. */
uint64_t visit_shortest_ns(const struct plan *plan);

/* Fills `order` with 0 to count - 1. */
void shuffle(GRand *random, size_t *order, size_t count);
