/* What the server's active processes are doing, sampled from their slots. */
#pragma once

#include "tracer/live.h"
#include "tracer/schema.h"

/* Adds weight_ns, the time that this sample stands for, to the doing of each active process. */
void activity_sample(const struct live *live, uint64_t weight_ns, uint64_t ns[SCHEMA_DOINGS]);
