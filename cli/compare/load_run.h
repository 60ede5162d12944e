/* One run of the load, under strategies that change from slice to slice. */
#pragma once

#include "cli/compare/comparison.h"

/* Adds its complete blocks to the scenario, even if it then fails or is interrupted. */
bool load_run(struct comparison *comparison, struct scenario *scenario, GError **error);

uint64_t load_run_shortest_slice_ns(const struct plan *plan);

/* The shortest run that can give a confidence interval. */
uint64_t load_run_shortest_ns(const struct plan *plan);

/* Fills `order` with 0 to count - 1, in random order. */
void shuffle(GRand *random, size_t *order, size_t count);
