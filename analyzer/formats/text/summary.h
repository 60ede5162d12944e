/* The parts of a text report that come from its summary. */
#pragma once

#include <stdio.h>

#include "analyzer/findings/summary.h"

/* Header lines: how much locks matter, how waits were spent, and the longest. */
void text_write_shares(FILE *out, const struct profile *profile, const struct summary *summary);

/* Both write nothing if there is nothing to tell. */
void text_write_unfinished(FILE *out, const struct profile *profile);
void text_write_cache_lines(FILE *out, const struct summary *summary);

/* How often the lock is taken, and if `in_full`, which instance, for which query, behind whom. */
void text_write_lock(FILE *out, const struct lock_summary *lock, bool in_full);
