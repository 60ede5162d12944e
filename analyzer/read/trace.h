/* Reads a trace into a profile. */
#pragma once

#include "analyzer/model/profile.h"

/* Called now and then during a read, with the profile so far. */
typedef void trace_progress(const struct profile *profile, void *data);

/*
 * Merges the traces, and trusts nothing in them. Each path is a directory that `record` made, and
 * the list ends in NULL. `progress` may be NULL.
 */
bool traces_read(const char *const *paths, struct profile *profile, trace_progress *progress,
                 void *data, GError **error);
