/* The full-screen view. */
#pragma once

#include "tracer/snapshot/watch.h"

/* Until the user quits. Fails, with the terminal untouched, if that cannot show a screen. */
bool screen_run(struct watch *watch, uint64_t interval_ns, GError **error);
