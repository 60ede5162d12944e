/* What the verbs share. Each verb is one file, and one row in main.c. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* argv[0] is the verb. A verb returns the exit status; if it sets *error, main prints that. */
typedef int verb_function(int argc, char **argv, GError **error);
verb_function verb_record, verb_report, verb_run, verb_set, verb_status;

struct usage {
    const char *operands; /* NULL if the verb takes none */
    const char *summary;
    const char *examples;
    const GOptionEntry *options;
    bool takes_command; /* options end at the first operand */
    bool takes_server;  /* adds -D, --cluster and --pid */
};

/* Parses the options. Returns the operands, which end in NULL, or NULL on an error. */
char **cli_parse(const struct usage *usage, int argc, char **argv, GError **error);

/* A file that is built or installed with this program, such as the library. */
char *cli_companion(const char *name, GError **error);

/* Without -o, `record` names its trace by this pattern, and the time replaces the star. */
#define DEFAULT_TRACE_PATTERN "pg_lockscope-*.trace"
