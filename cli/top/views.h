/* The parts of what `top` shows. Each adds its lines to a layout. */
#pragma once

#include "common/output/layout.h"
#include "tracer/snapshot/watch.h"

#define LABEL_WIDTH 10

void view_server(struct layout *layout, const struct snapshot *snapshot);
void view_alerts(struct layout *layout, const struct snapshot *snapshot);

/* What to say where there is no wait to show: `calm`, unless some waits cannot be seen. */
const char *view_calm(const struct snapshot *snapshot, const char *calm);

/* Tables: a line of headings, then one for each lock or wait, in the snapshot's order. */
void view_locks(struct layout *layout, const struct snapshot *snapshot);
void view_waits(struct layout *layout, const struct snapshot *snapshot);

/* All that is known of one. */
void view_lock(struct layout *layout, const struct snapshot *snapshot, const struct context *lock);
void view_wait(struct layout *layout, const struct open_wait *wait);

/* For a pipe. */
void view_print_text(FILE *out, const struct snapshot *snapshot);
void view_print_json(FILE *out, const struct snapshot *snapshot);
