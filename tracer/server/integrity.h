/*
 * Noticing that something has written over a segment. Names are checked against their hashes. For
 * the rest, a value that cannot have come about is the only sign, so a few stray bytes may pass.
 * Counters only ever add, which keeps the sign there: read first, and check afterwards.
 */
#pragma once

#include "tracer/server/live.h"

/* Always false. */
bool fail_corrupted(GError **error);

/* Looks at the header, the names and every slot's counters, if the server has a segment. */
bool integrity_check(const struct live *live, GError **error);
