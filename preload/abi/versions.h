/* What differs between major versions of PostgreSQL. A new version is one row of the table. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

static const struct postgres_version {
    int major;
    uint32_t exclusive_bit; /* LW_VAL_EXCLUSIVE; the bits below it count shared holders */
    int running_state;      /* STATE_RUNNING, of enum BackendState */
    int wait_event_offset;  /* of wait_event_info in PGPROC; 0 if my_wait_event_info is exported */
    bool has_query_id;      /* pgstat_get_my_query_id is exported */
    bool pgbench_d_is_dbname; /* otherwise -d is --debug */
    bool is_unknown;
} postgres_versions[] = {
    {13, 1 << 24, 2, .wait_event_offset = 684},
    {14, 1 << 24, 2, .has_query_id = true},
    {15, 1 << 24, 2, .has_query_id = true},
    {16, 1 << 24, 2, .has_query_id = true},
    {17, 1 << 24, 2, .has_query_id = true, .pgbench_d_is_dbname = true},
    {18, 1 << 18, 3, .has_query_id = true, .pgbench_d_is_dbname = true},
};

/*
 * Any other version, which is hooked only on request. A self-check finds its exclusive bit, and
 * the library relies on nothing that the check cannot confirm. So it leaves out statements,
 * checkpoints, what a lock guards, the structures in shared memory and the names of workers.
 */
static const struct postgres_version unknown_version = {.has_query_id = true, .is_unknown = true};

#define VERSION_COUNT (sizeof postgres_versions / sizeof *postgres_versions)
#define OLDEST_MAJOR (postgres_versions[0].major)
#define NEWEST_MAJOR (postgres_versions[VERSION_COUNT - 1].major)

/* The version is in no exported variable, but `postgres -V` prints a constant that starts so. */
#define VERSION_PREFIX "postgres (PostgreSQL) "

#define ALLOW_UNKNOWN_OPTION "allow-unknown-version"
#define ALLOW_UNKNOWN_VARIABLE "PG_LOCKSCOPE_ALLOW_UNKNOWN_VERSION"

/* The row of this version, or else of the known version that is closest to it. */
static inline const struct postgres_version *version_nearest(long major)
{
    size_t row = VERSION_COUNT - 1;
    while (row > 0 && postgres_versions[row].major > major)
        row--;
    return &postgres_versions[row];
}

/* The row for a text such as "15.4" or "19devel". */
static inline const struct postgres_version *version_find(const char *text)
{
    long major = strtol(text, NULL, 10);
    return version_nearest(major)->major == major ? version_nearest(major) : &unknown_version;
}
