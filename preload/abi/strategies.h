/* The strategies, as the segment numbers them and as people name them. */
#pragma once

#include <stdbool.h>

#include "common/same_name.h"

/* The two sorts of lock that have strategies. Each has its own option, and its own setting. */
enum strategy_family { FAMILY_LWLOCK, FAMILY_SPINLOCK, FAMILY_COUNT };
#define NO_FAMILY FAMILY_COUNT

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
    bool applies_to[FAMILY_COUNT];
} strategies[STRATEGY_COUNT] = {
    [STRATEGY_STOCK] = {"stock", {[FAMILY_LWLOCK] = true, [FAMILY_SPINLOCK] = true}},
    [STRATEGY_TAS] = {"tas", {[FAMILY_SPINLOCK] = true}},
    [STRATEGY_TAS_HINT] = {"tas-hint", {[FAMILY_SPINLOCK] = true}},
    [STRATEGY_HINT] = {"hint", {[FAMILY_LWLOCK] = true}},
    [STRATEGY_TTAS] = {"ttas", {[FAMILY_LWLOCK] = true, [FAMILY_SPINLOCK] = true}},
    [STRATEGY_TTAS_HINT] = {"ttas-hint", {[FAMILY_LWLOCK] = true, [FAMILY_SPINLOCK] = true}},
    [STRATEGY_ADAPTIVE] = {"adaptive", {[FAMILY_LWLOCK] = true, [FAMILY_SPINLOCK] = true}},
};

static const struct {
    const char *key, *noun, *option, *variable;
} strategy_families[FAMILY_COUNT] = {
    [FAMILY_LWLOCK] = {"lwlock", "LWLock", "lwlock", "PG_LOCKSCOPE_LWLOCK"},
    [FAMILY_SPINLOCK] = {"spinlock", "spinlock", "spin", "PG_LOCKSCOPE_SPIN"},
};

static inline bool strategy_needs_own_attempt(enum strategy_family family, enum strategy strategy)
{
    return family == FAMILY_LWLOCK && (strategy == STRATEGY_HINT || strategy == STRATEGY_TTAS_HINT);
}

/* A number from the segment may be anything. */
static inline enum strategy strategy_checked(enum strategy_family family, unsigned number)
{
    return number < STRATEGY_COUNT && family != NO_FAMILY && strategies[number].applies_to[family]
               ? number
               : STRATEGY_STOCK;
}

/* Returns STRATEGY_COUNT if the family has no such strategy. */
static inline enum strategy strategy_by_name(enum strategy_family family, const char *name)
{
    enum strategy strategy = 0;
    while (strategy < STRATEGY_COUNT && !(strategies[strategy].applies_to[family] &&
                                          text_same_name(name, strategies[strategy].name)))
        strategy++;
    return strategy;
}
