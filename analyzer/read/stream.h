/* Reads what recorders are streaming to a relay daemon, as it comes. */
#pragma once

#include "analyzer/read/trace.h"

/* The URLs of the live sessions that an address stands for, as people write it: at least one. */
GStrv stream_sessions(const char *address, GError **error);

/*
 * Reads until all of them have ended, or interrupt_received is true. Calls `progress`
 * several times a second, from the first section on.
 */
bool stream_read(char **sessions, struct profile *profile, trace_progress *progress, void *data,
                 GError **error);
