/* The pieces of a JSON report that the HTML page and other verbs have too. */
#pragma once

#include <jansson.h>

#include "analyzer/diff/diff.h"

/* 0 is unknown. */
json_t *number_or_null(uint64_t value);

/* `strings` is an array of char *. */
json_t *strings_json(const void *strings, size_t count);

/* An object with the value of each key. */
json_t *keys_json(const struct grouping *grouping, const struct context *context);

json_t *activity_json(const struct overview *overview);
json_t *alerts_json(const GArray *alerts);
json_t *findings_json(const struct profile *profile);

/* The first `count`, with no end later than latest_ns. */
json_t *checkpoints_json(const struct profile *profile, guint count, uint64_t latest_ns);

/* All of a diff but its rows, and one of those. */
json_t *diff_header_json(const struct diff *diff);
json_t *change_json(const struct diff *diff, const struct difference *change);

/* The stretches of the span that were not recorded. */
json_t *gaps_json(const struct overview *overview);
