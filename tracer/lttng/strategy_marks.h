#pragma once

#include "tracer/live.h"

/* Marks in the trace each strategy that has changed since the last call. */
void strategy_marks_update(const struct live *live, uint64_t now);
