/* Handing events to LTTng. */
#pragma once

#include "tracer/events.h"

void trace_event(const struct event *event);
#define TRACE(...) trace_event(EVENT_OF(__VA_ARGS__))

/* About how much has been traced since it was last set to 0. */
extern uint64_t traced_bytes;
