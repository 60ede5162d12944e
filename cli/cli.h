/* What the verbs share. Each verb is one file, and one row in main.c. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "tracer/server/live.h"

/* argv[0] is the verb. A verb returns the exit status; if it sets *error, main prints that. */
typedef int verb_function(int argc, char **argv, GError **error);
verb_function verb_attach, verb_detach, verb_compare, verb_demo, verb_diff, verb_record,
    verb_report, verb_run, verb_set, verb_status, verb_top;

struct usage {
    const char *operands; /* NULL if the verb takes none */
    const char *summary;
    const char *examples;
    const GOptionEntry *options;
    bool takes_command;           /* options end at the first operand */
    struct server_choice *server; /* if not NULL, adds -D, --cluster and --pid */
};

/* Parses the options. Returns the operands, which end in NULL, or NULL on an error. */
char **cli_parse(const struct usage *usage, int argc, char **argv, GError **error);

/* Finds the server, and fails unless its hooks are in place. */
bool cli_connect(const struct server_choice *choice, struct live *live, GError **error);

/* Sentences on what the library cannot see in this server. */
GStrv cli_caveats(const struct live *live);

bool cli_strategy(enum strategy_family family, const char *text, enum strategy *strategy,
                  GError **error);

/* The options --spin and --lwlock, into an array by family. */
GOptionEntry cli_strategy_option(enum strategy_family family, char *texts[FAMILY_COUNT]);

/* A file that is built or installed with this program, such as the library. */
char *cli_companion(const char *name, GError **error);

/* `record` leaves this link to its trace in the working directory, for `report` to find. */
#define LAST_TRACE_LINK ".pg_lockscope-last"

GOptionEntry cli_unknown_version_option(gboolean *is_allowed);
