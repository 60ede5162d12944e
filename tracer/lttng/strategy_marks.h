#pragma once

#include "tracer/server/live.h"

/* Marks all that is in force, for a new section. */
void strategy_marks_begin(const struct live *live, uint64_t now);

/* Marks in the trace each strategy that has changed since the last call. */
void strategy_marks_update(const struct live *live, uint64_t now);
