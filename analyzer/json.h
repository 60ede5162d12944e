/* The pieces of a JSON report that live views have too. */
#pragma once

#include <jansson.h>

#include "analyzer/profile.h"

/* 0 is unknown. */
json_t *number_or_null(uint64_t value);

/* An object with the value of each key. */
json_t *keys_json(const struct grouping *grouping, const struct context *context);

json_t *activity_json(const struct overview *overview);
json_t *checkpoints_json(const struct profile *profile);
