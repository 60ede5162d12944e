/* Runs each scenario of a comparison, on the user's server or on a throwaway one. */
#pragma once

#include "cli/compare/comparison.h"

/* Set its `live`, unless the plan has a recipe. What was measured before a failure is kept. */
bool comparison_run(struct comparison *comparison, GError **error);
