/* The hooks on spinlocks, and the strategies behind them. */
#pragma once

#include "preload/postgres.h"

/* Takes the lock after a first try has failed. Returns how often it slept, as s_lock does. */
typedef int spin_strategy(volatile spin_word *word, const char *file, int line,
                          const char *function);

/* The entry for stock is the server's own s_lock. */
extern spin_strategy *spin_strategies[STRATEGY_COUNT];

/* One turn of an open wait: PostgreSQL's pause, or its sleep, or its PANIC if the lock is stuck. */
void spin_delay(struct spin_status *status);
