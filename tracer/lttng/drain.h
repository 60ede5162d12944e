/* Emptying a server's rings into LTTng. */
#pragma once

#include "tracer/live.h"

struct drain_counts {
    uint64_t waits, lost_waits;
};

/* Switches the server's recording on. */
void drain_start(const struct live *live, bool raw_queries);

/* Empties every ring once. Returns how many bytes the fullest one held. */
size_t drain_rings(void);

struct drain_counts drain_mark_progress(void);

/* Switches recording off, and completes the trace. */
struct drain_counts drain_finish(void);
