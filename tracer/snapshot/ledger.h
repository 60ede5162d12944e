/*
 * Time lost, interval by interval. The server's counters learn of a wait only when it ends, which
 * would hide a hang and then show it all at once. So an open wait is counted as it goes, and what
 * was counted in advance is taken off when the counters catch up.
 */
#pragma once

#include "tracer/server/live.h"

struct ledger;

struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);

/* The time lost to each lock since the last call. */
void ledger_settle(struct ledger *ledger, const struct live *live, uint64_t now,
                   uint64_t lost_ns[NAME_LIMIT]);
