/* The ratios and verdicts of a comparison, and the formats that show them. */
#pragma once

#include <stdio.h>

#include "cli/compare/comparison.h"

/* Fills in each series' total and ratios, and adds the notes that they call for. */
void results_work_out(struct comparison *comparison);

bool scenario_is_measured(const struct scenario *scenario);

/* "wal_buffers=16MB, 64 clients"; empty if there is nothing to say. */
char *scenario_name(const struct scenario *scenario);

/* A sentence on where throughput came from. */
const char *results_source(const struct plan *plan);

#define VERDICT_UNKNOWN "too little data"
#define VERDICT_UNUSED "not exercised"

/* "faster", "slower", "no measurable difference" or VERDICT_UNKNOWN. */
const char *ratio_verdict(struct ratio throughput);

/* One of those, "baseline" or VERDICT_UNUSED. */
const char *candidate_verdict(const struct plan *plan, const struct scenario *scenario,
                              size_t candidate);

/* Errors are left on the stream, for its owner to check. */
typedef void results_writer(FILE *out, const struct comparison *comparison);
results_writer results_write_text, results_write_json, results_write_csv, results_write_svg;
