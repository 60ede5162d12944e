/* The hooks on LWLocks, and the strategies behind them. */
#pragma once

#include "preload/postgres.h"

/* After the hooks are in place. */
void lwlock_hooks_start(void);

/* Called as the process goes idle. Notes a blind spot if a release has bypassed the hooks. */
void lwlock_check_released(void);

/* Takes the lock. Returns false if it had to wait, as LWLockAcquire does. */
typedef bool lwlock_strategy(struct lwlock *lock, enum lock_mode mode);

/* The entry for stock is the server's own LWLockAcquire. */
extern lwlock_strategy *lwlock_strategies[STRATEGY_COUNT];

/* The server's own LWLockConditionalAcquire. */
extern lwlock_strategy *lwlock_try;

/* A strategy calls this when it finds the lock busy. Opens the wait, unless it is open. */
void lwlock_wait_begin(void);

/* Whether the parked wait is for an LWLock that the process does not hold yet. */
bool lwlock_wait_goes_on(void);
