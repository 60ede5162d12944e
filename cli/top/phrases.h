/* Waits, holders and alerts in words. The caller frees each text. */
#pragma once

#include "analyzer/findings/alerts.h"

static inline const char *or_unknown(const char *name)
{
    return name ? name : UNKNOWN_NAME;
}

/* "partition 3, relation 16390"; empty for a lock that is the only one of its name. */
char *phrase_target(const struct target *target);

/* "file 16388 in database 5"; a buffer has its relation's file number, and not the OID. */
char *phrase_relation(const struct target *target);

/* "pid 42 (client backend)" */
char *phrase_process(const struct context *context);

/* For a table: "42 XLogFlush", "42 GetSnapshotData +3". */
char *phrase_holders(const struct open_wait *wait);

/* A sentence that says who waits for whom. */
char *phrase_chain(const GPtrArray *chain);

char *phrase_alert(const struct alert *alert);

/* "deadlock" */
const char *alert_name(enum alert_type type);
