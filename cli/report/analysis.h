/* What `report` and `diff` share: their options, and the reading of traces. */
#pragma once

#include "analyzer/filter/filter.h"
#include "analyzer/formats/format.h"

/* As typed; NULL if not given. */
struct analysis_options {
    char **key_lists, **debug_directories;
    char *format, *output;
    struct filter_options filter;
};

void analysis_options_clear(struct analysis_options *options);
typedef struct analysis_options AnalysisOptions;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AnalysisOptions, analysis_options_clear)

/* The entries that fill the options, followed by the verb's own, which may be NULL. */
GOptionEntry *analysis_entries(struct analysis_options *options, const char *formats,
                               const GOptionEntry *own);

/* Checks the options that need no trace, and turns `-o -` into no -o. NULL on an error. */
const struct format *analysis_prepare(struct analysis_options *options, GError **error);

/* Those of --by, or else the defaults. */
bool analysis_keys(const struct analysis_options *options, const char *default_keys,
                   struct grouping *grouping, GError **error);

/* Shows progress on a terminal. The list ends in NULL. */
bool analysis_read(char **traces, struct profile *profile, GError **error);

/* Prints the sentences to stderr, and frees them. */
void analysis_warn(GStrv caveats);
