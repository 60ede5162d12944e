/* The ways to write a profile or a diff. A new format is one file, and one row in format.c. */
#pragma once

#include "analyzer/diff/diff.h"
#include "common/output/output.h"

/* Writers leave errors on the stream, for its owner to check. */
typedef void format_writer(FILE *out, const struct profile *profile);

/* Each list of keys but the first may be NULL. */
struct format {
    struct format_name id;
    const char *default_keys;
    const char *timeline_keys; /* the default with --timeline; NULL if that is refused */
    const char *diff_keys;     /* the default of `diff` */
    const char *needed_keys;   /* added to any that the user chose */
    format_writer *write;
    format_writer *write_default; /* if set, is used when the user chose no keys */
    void (*write_diff)(FILE *out, const struct diff *diff); /* NULL if `diff` lacks the format */
    /* If set, the format is written while the trace is read, and `write` only finishes it. */
    struct wait_writer *(*new_wait_writer)(FILE *out);
    bool is_binary;
    bool is_bounded;          /* shows only the heaviest rows, so the others need not be kept */
    bool can_repeat;          /* --follow may print one report after the other */
    bool tells_caveats;       /* otherwise the caller prints them */
    bool needs_details;       /* see profile_add_details */
    bool needs_timed_details; /* see enum detail */
    bool needs_timeline;      /* see timeline.h */
};

/* As output_choose_format. NULL on an error. */
const struct format *format_choose(const char *name, const char *path, GError **error);

/* "text, json, ...", for help and hints. Not to be freed. */
const char *format_list(bool of_diff);

/* What several formats share. */

/* Whether the mark says only that the recording began with stock. */
bool strategy_mark_is_default(const struct strategy_mark *mark);

/* "ttas for spinlocks"; interned. */
const char *strategy_mark_text(const struct strategy_mark *mark);

/* Quoted if need be, and never a formula to a spreadsheet. */
void csv_write_cell(FILE *out, const char *text);

/* A line of folded stacks, without its weight. */
char *folded_path(const struct grouping *grouping, const struct context *context);
