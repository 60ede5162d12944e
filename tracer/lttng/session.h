/* Our tracing session in the private session daemon that LTTNG_HOME names. */
#pragma once

#include <glib.h>
#include <stdbool.h>

bool session_start(int trace_directory, GError **error);

/* Returns once all that was traced is on disk. */
bool session_finish(GError **error);
