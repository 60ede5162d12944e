/* The pieces of a JSON report that live views have too. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analyzer/model/profile.h"

/* 0 is unknown. */
json_t *number_or_null(uint64_t value);

/* An object with the value of each key. */
json_t *keys_json(const struct grouping *grouping, const struct context *context);

json_t *activity_json(const struct overview *overview);
json_t *checkpoints_json(const struct profile *profile);
json_t *filter_json(const struct filter *filter);

/* For writing a large document in pieces. */
void json_write_and_free(FILE *out, const char *before, json_t *json, size_t flags);

/* The stretches of the span that were not recorded. */
json_t *gaps_json(const struct overview *overview);
