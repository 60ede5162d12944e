/* Which lock of its name a wait was for, and what for, with the names that the trace has. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "tracer/events.h"

/* The names of databases and relations. Where one is missing, or all are (NULL), numbers stand. */
struct catalog;

/* NULL if the trace has no names. If that is because they are unreadable, sets *is_damaged. */
struct catalog *catalog_read(const char *trace_directory, bool *is_damaged);
/* From the contents of that file. NULL if they are not valid. */
struct catalog *catalog_new(json_t *names);
void catalog_free(struct catalog *catalog);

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
    /* The numbers behind the names. The first is 0 for a relation that all databases share. */
    uint32_t relation_database, relation_number, session_database;
};

struct target target_named(const struct target_event *raw, const struct catalog *catalog);

/* The session's database stands in where the relation has none, or there is no relation. */
void target_set_session(struct target *target, uint32_t database, const struct catalog *catalog);

/* Sets the database, and for a relation its name and instance, from their numbers. */
void target_name(struct target *target, const struct catalog *catalog);

/* Whether a relation or database stands by its number, for want of a name. */
bool is_only_number(const char *name);

/* "partition 3, relation click"; empty for a lock that is the only one of its name. */
char *target_text(const struct target *target);

/* "partition 3", "click_at block 57" */
char *instance_text(struct instance instance);
