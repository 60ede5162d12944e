/* Changing a running server's strategies, and reading what is in force. */
#pragma once

#include "preload/abi/settings.h"
#include "tracer/server/live.h"

/* Fails, with the library's reason, if this server cannot run the strategy. */
bool control_check(const struct live *live, enum strategy_family family, enum strategy strategy,
                   GError **error);

/* The ids (uint32_t) of the locks of one family that a name means, as people type it. */
GArray *control_find_locks(const struct live *live, enum strategy_family family, const char *name);

/* For all locks of the family if lock is 0, and for good if duration_ns is 0. */
void control_set(const struct live *live, enum strategy_family family, uint32_t lock,
                 enum strategy strategy, uint64_t duration_ns);

void control_reset(const struct live *live);

/*
 * Overrides every setting of the family until the lease runs out, and changes none of them.
 * NO_STRATEGY ends the trial. The caller holds the claim on JOB_COMPARE.
 */
void control_override(const struct live *live, enum strategy_family family, enum strategy strategy,
                      uint64_t lease_ns);

/* For the locks without a setting of their own if lock is 0. */
enum strategy control_in_force(const struct live *live, enum strategy_family family, uint32_t lock);

/* Copies the latest changes, oldest first, and returns how many there are. */
size_t control_changes(const struct live *live, struct change changes[CHANGE_LIMIT]);

/* How often each strategy has had work to do since the library was loaded. */
void control_runs(const struct live *live, uint64_t runs[FAMILY_COUNT][STRATEGY_COUNT]);
