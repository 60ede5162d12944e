/* The ways to write a profile. A new format is one file, named here and in format.c's table. */
#pragma once

#include <stdio.h>

#include "analyzer/model/profile.h"

/* Errors are left on the stream, for its owner to check. */
typedef void format_writer(FILE *out, const struct profile *profile);

struct format {
    const char *name;
    const char *extension;
    const char *double_extension; /* another ending of file names, with its dots; may be NULL */
    const char *default_keys;
    const char *needed_keys; /* added to any that the user chose; may be NULL */
    format_writer *write;
    format_writer *write_default; /* if set, is used when the user chose no keys */
    struct wait_writer *(*new_wait_writer)(
        FILE *out); /* if set, writes during the read; `write` finishes */
    bool is_binary;
    bool tells_caveats;       /* otherwise the caller must */
    bool needs_details;       /* see profile_add_details */
    bool needs_timed_details; /* see enum detail */
    bool needs_timeline;      /* see timeline.h */
};

extern const struct format format_text, format_json, format_csv, format_folded, format_html;
extern const struct format format_pprof, format_perfetto;

const struct format *format_named(const char *name, GError **error);

/* The format that a file's extension stands for; text if it has none. */
const struct format *format_of_file(const char *path, GError **error);

/* "text, json, ...", for help and hints. */
char *format_names(void);

/* Quoted where need be, and never a formula. */
void csv_write_cell(FILE *out, const char *text);

/* A cell and a comma for each key. */
void csv_write_keys(FILE *out, const struct grouping *grouping, const struct context *context);

/* A line of folded stacks, without its weight. */
char *folded_path(const struct grouping *grouping, const struct context *context);
