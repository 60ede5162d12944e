/* The parts of the text that `report` and `diff` print. */
#pragma once

#include "analyzer/diff/diff.h"
#include "analyzer/findings/summary.h"
#include "common/output/layout.h"
#include "common/units.h"

#define REPORT_LABEL_WIDTH 12
#define REPORT_LAYOUT(out) ((struct layout){out, DEFAULT_WIDTH, REPORT_LABEL_WIDTH, NULL})

/* rows.c */

/* A table of the profile's rows, with stacks and queries underneath each. */
void text_write_rows(struct layout *layout, const struct profile *profile);

/* Innermost first. Frames beyond `most_frames` are only counted. */
void text_write_stack(struct layout *layout, int indent, const struct call_stack *stack,
                      size_t most_frames);

/* charts.c */

void text_write_histogram(FILE *out, int indent, const struct histogram *histogram);

/* A line for each period of the recording, with its heaviest row, checkpoints and strategies. */
void text_write_timeline(FILE *out, const struct profile *with_timeline);

/* summary.c */

/* Header lines: how waits were spent, the longest one, and how much locks matter. */
void text_write_shares(struct layout *layout, const struct profile *profile,
                       const struct summary *summary);

/* Both write nothing if there is nothing to tell. */
void text_write_unfinished(struct layout *layout, const struct profile *profile);
void text_write_cache_lines(struct layout *layout, const struct summary *summary);

/* How often the lock is taken, and if `in_full`, which instance, for which query, behind whom. */
void text_write_lock(struct layout *layout, const struct lock_summary *lock, bool in_full);

/* findings.c */

/* With no findings, says that no pattern matches, unless there was too little waiting for one. */
void text_write_findings(struct layout *layout, const struct profile *profile);

/* diff.c */

void text_write_diff(FILE *out, const struct diff *diff);
