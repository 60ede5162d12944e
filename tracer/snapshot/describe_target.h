/* Putting a wait's target into words and numbers. */
#pragma once

#include "tracer/schema.h"
#include "tracer/server/live.h"

struct target_description {
    char instance[200]; /* empty for a buffer, and for a lock that is the only one of its name */
    char object[64];    /* for LockManager; the relation is given apart */
    uint32_t database;  /* of the relation; 0 if all databases share it */
    uint32_t relation;  /* 0 if there is none */
    bool is_file;       /* the relation is given by its file number, and not its OID */
    uint8_t fork;
    uint32_t block; /* SCHEMA_NO_BLOCK if there is none */
};

struct target_description target_describe(const struct live *live,
                                          const struct wait_target *target);
