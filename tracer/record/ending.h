/* Leaves word in a trace that its recording ended early: SCHEMA_ENDING_FILE in schema.h. */
#pragma once

#include "tracer/server/live.h"

/* Sets a little of the disk aside, in case that fills up. Returns what ending_save needs. */
int ending_reserve(int trace_directory);

/* Frees the reserve. With no reason, that is all. */
void ending_save(int trace_directory, int reserve, const struct live *live, const char *reason);
