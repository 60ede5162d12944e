/* The strategies, as the segment numbers them and as people name them. */
#pragma once

#include <stdbool.h>

#include "common/same_name.h"

enum lock_kind { KIND_LWLOCK, KIND_SPINLOCK, KIND_COUNT };

enum strategy {
    STRATEGY_STOCK,
    STRATEGY_TAS,
    STRATEGY_TAS_HINT,
    STRATEGY_HINT,
    STRATEGY_TTAS,
    STRATEGY_TTAS_HINT,
    STRATEGY_ADAPTIVE,
    STRATEGY_COUNT
};

static const struct {
    const char *name;
    bool applies_to[KIND_COUNT];
} strategies[STRATEGY_COUNT] = {
    [STRATEGY_STOCK] = {"stock", {[KIND_LWLOCK] = true, [KIND_SPINLOCK] = true}},
    [STRATEGY_TAS] = {"tas", {[KIND_SPINLOCK] = true}},
    [STRATEGY_TAS_HINT] = {"tas-hint", {[KIND_SPINLOCK] = true}},
    [STRATEGY_HINT] = {"hint", {[KIND_LWLOCK] = true}},
    [STRATEGY_TTAS] = {"ttas", {[KIND_LWLOCK] = true, [KIND_SPINLOCK] = true}},
    [STRATEGY_TTAS_HINT] = {"ttas-hint", {[KIND_LWLOCK] = true, [KIND_SPINLOCK] = true}},
    [STRATEGY_ADAPTIVE] = {"adaptive", {[KIND_LWLOCK] = true, [KIND_SPINLOCK] = true}},
};

static const struct {
    const char *key, *noun, *option, *variable;
} lock_kinds[KIND_COUNT] = {
    [KIND_LWLOCK] = {"lwlock", "LWLock", "lwlock", "PG_LOCKSCOPE_LWLOCK"},
    [KIND_SPINLOCK] = {"spinlock", "spinlock", "spin", "PG_LOCKSCOPE_SPIN"},
};

static inline bool strategy_needs_own_attempt(enum lock_kind kind, enum strategy strategy)
{
    return kind == KIND_LWLOCK && (strategy == STRATEGY_HINT || strategy == STRATEGY_TTAS_HINT);
}

/* A number from the segment may be anything. */
static inline enum strategy strategy_checked(enum lock_kind kind, unsigned number)
{
    return number < STRATEGY_COUNT && strategies[number].applies_to[kind] ? number : STRATEGY_STOCK;
}

/* Returns STRATEGY_COUNT if the kind has no such strategy. */
static inline enum strategy strategy_by_name(enum lock_kind kind, const char *name)
{
    enum strategy strategy = 0;
    while (strategy < STRATEGY_COUNT && !(strategies[strategy].applies_to[kind] &&
                                          text_same_name(name, strategies[strategy].name)))
        strategy++;
    return strategy;
}
