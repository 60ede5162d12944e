/* Asking the server for the names of databases and relations, where a connection can be had. */
#pragma once

#include <stdint.h>

#include "tracer/server.h"

/* With relation 0, it stands for the database alone. */
struct relation_key {
    uint32_t database, relation, is_file;
};

#define RELATION_KEY_LIMIT 20000

/*
 * Writes SCHEMA_NAMES_FILE into the trace, for these keys. Takes a few seconds at most. If it
 * fails, the trace is still whole, and its numbers stand.
 */
bool relation_names_save(const struct server *server, const GArray *keys, int trace_directory,
                         GError **error);
