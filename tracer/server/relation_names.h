/*
 * Asking the server for the names of databases and relations, where a connection can be had. They
 * are asked for as they appear, since by the end the relation or the server may be gone.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "tracer/server/server.h"

/* With relation 0, it stands for the database alone. */
struct relation_key {
    uint32_t database, relation, is_file;
};

#define RELATION_KEY_LIMIT 20000

/* Keeps SCHEMA_NAMES_FILE in the trace up to date, unless the directory is -1. */
struct relation_names *relation_names_new(const struct server *server, int trace_directory);
void relation_names_free(struct relation_names *names);

void relation_names_want(struct relation_names *names, const struct relation_key *keys,
                         size_t count);

/*
 * Takes a look-up's answer, or starts one that is due, and never waits. Call it several times a
 * second. Returns whether an answer has come.
 */
bool relation_names_advance(struct relation_names *names);

/* Whether a look-up is under way, or will be by then. */
bool relation_names_are_coming(const struct relation_names *names, uint64_t by_ns);

/* The names so far, as SCHEMA_NAMES_FILE has them. */
json_t *relation_names_json(const struct relation_names *names);

/*
 * Asks once more for every name, which takes a few seconds at most, and frees `names`. Fails if
 * some could never be asked for. The trace is then still whole, and its numbers stand.
 */
bool relation_names_finish(struct relation_names *names, GError **error);
