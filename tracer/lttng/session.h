/* Our tracing session in the private session daemon that LTTNG_HOME names. */
#pragma once

#include "tracer/record/recorder.h"

bool session_start(const struct recorder_request *request, GError **error);

/* Rotating ends a chunk, which LTTng moves into archives/. Only one rotation runs at a time. */
bool session_can_rotate(void);
bool session_rotate(GError **error);

/* The size of each of a flight recorder's buffers. */
uint64_t session_buffer_bytes(void);

/* Writes a flight recorder's buffers into a directory of the trace. */
bool session_snapshot(const char *directory, GError **error);

/* Returns once all that was traced has been written or sent. */
bool session_finish(GError **error);
