/* Which lock of its name a wait was for, and what for, with the names that the trace has. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "tracer/events.h"

/* The names of databases and relations. Where one is missing, or all are (NULL), numbers stand. */
struct catalog;

/* NULL if the trace has no names. If that is because they are unreadable, sets *is_damaged. */
struct catalog *catalog_read(const char *trace_directory, bool *is_damaged);
void catalog_free(struct catalog *catalog);

/* Interned; NULL for database 0. */
const char *catalog_database(const struct catalog *catalog, uint32_t oid);

/* A buffer's instance is its relation and fork, then its block: blocks are too many to intern. */
struct instance {
    GQuark name; /* 0 if unknown */
    uint32_t block_plus_one;
};

/* Texts are interned, and the object and relation are transient. NULL and 0 mean unknown. */
struct target {
    uint64_t address;
    struct instance instance;
    const char *object; /* for LockManager: "relation", "transactionid", "advisory 42" */
    const char *relation, *fork;
    const char *database; /* the relation's; in a context, failing that, the session's */
    uint32_t block_plus_one;
    uint32_t partitions; /* the length of the array that the lock is in */
};

struct target target_named(const struct target_event *raw, const struct catalog *catalog);

/* "partition 3", "click_at block 57" */
char *instance_text(struct instance instance);
