/* The versions of PostgreSQL whose insides are known, for the library and for the tool. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define OLDEST_MAJOR 13
#define NEWEST_MAJOR 18

/* The version is in no exported variable, but `postgres -V` prints a constant that starts so. */
#define VERSION_PREFIX "postgres (PostgreSQL) "

#define ALLOW_UNKNOWN_OPTION "allow-unknown-version"
#define ALLOW_UNKNOWN_VARIABLE "PG_LOCKSCOPE_ALLOW_UNKNOWN_VERSION"

static inline bool version_is_known(const char *version)
{
    long major = strtol(version, NULL, 10);
    return major >= OLDEST_MAJOR && major <= NEWEST_MAJOR;
}
