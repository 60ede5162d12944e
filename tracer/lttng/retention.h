/* What is kept of a recording, and where: chunks within a cap, snapshots, or a stream. */
#pragma once

#include "tracer/lttng/section.h"

void retention_start(const struct recorder_request *request);

/* After each round of draining. */
bool retention_check_size(GError **error);

/* After each mark of progress. */
bool retention_check_progress(struct progress progress, bool snapshot_is_wanted, GError **error);

/* After the last section. */
bool retention_finish(GError **error);
