/* Reads a trace into a profile. */
#pragma once

#include "analyzer/model/profile.h"

/* Called now and then during a read, with the profile so far. */
typedef void trace_progress(const struct profile *profile, void *data);

/* `path` is the directory that `record` made. Trusts nothing in it. `progress` may be NULL. */
bool trace_read(const char *path, struct profile *profile, trace_progress *progress, void *data,
                GError **error);

/* The same for several, which are merged. The list ends in NULL. */
bool traces_read(const char *const *paths, struct profile *profile, trace_progress *progress,
                 void *data, GError **error);
