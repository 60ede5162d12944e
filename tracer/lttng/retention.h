/* What is kept of a recording, and where: chunks within a cap, snapshots, or a stream. */
#pragma once

#include "tracer/lttng/section.h"

void keeping_start(const struct recording_request *request);

/* After each round of draining. */
bool keeping_check_size(GError **error);

/* After each mark of progress. */
bool keeping_check_progress(struct progress progress, bool snapshot_is_wanted, GError **error);

/* After the last section. */
bool keeping_finish(GError **error);
