/* Our tracing session in the private session daemon that LTTNG_HOME names. */
#pragma once

#include "tracer/record/recorder.h"

bool session_start(const struct recorder_request *request, GError **error);

/* Ends a chunk, which LTTng moves into archives/. It takes one at a time. */
bool session_can_rotate(void);
bool session_rotate(GError **error);

/* A flight recorder's memory is in this many bytes per buffer, and moves on to the next. */
uint64_t session_buffer_bytes(void);
void session_next_buffer(void);

/* Writes all of that memory into a directory of the trace. */
bool session_snapshot(const char *directory, GError **error);

/* Returns once all that was traced has been written or sent. */
bool session_finish(GError **error);
