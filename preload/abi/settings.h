/*
 * Working out the strategy in force for each lock, from the settings.
 *
 * Hooks read one byte, controls.in_force[lock]. Whoever changes a setting, names a new lock or
 * finds that a deadline has passed works all of those bytes out again. Nobody takes a lock for
 * that: a resolver that sees `version` move starts over, and so undoes any stale byte that it
 * wrote. A change also brings the deadline forward, so if the command that made it is killed, the
 * server's processes finish the job.
 */
#pragma once

#include "preload/abi/segment.h"

#define NO_STRATEGY STRATEGY_COUNT
#define SETTING_TICK_NS 1000000

/* A lasting choice, and one that overrides it until a deadline. Either may be NO_STRATEGY. */
struct setting {
    enum strategy lasting, timed;
    uint64_t until_ns;
};

/* In one word, where all zero means no choice. */
static inline uint64_t setting_pack(struct setting setting)
{
    return setting.until_ns / SETTING_TICK_NS << 16 | (setting.timed + 1) % (NO_STRATEGY + 1) << 8 |
           (setting.lasting + 1) % (NO_STRATEGY + 1);
}

/* Leaves out a timed choice that has run out. */
static inline struct setting setting_read(const _Atomic uint64_t *word, enum strategy_family family,
                                          uint64_t now)
{
    uint64_t bits = atomic_load(word), until_ns = (bits >> 16) * SETTING_TICK_NS;
    uint8_t lasting = bits, timed = until_ns > now ? bits >> 8 : 0;
    return (struct setting){lasting ? strategy_checked(family, lasting - 1) : NO_STRATEGY,
                            timed ? strategy_checked(family, timed - 1) : NO_STRATEGY,
                            timed ? until_ns : 0};
}

/* Returns the setting's strategy, or `below` if it has none. Lowers *deadline_ns to its end. */
static inline enum strategy setting_over(const _Atomic uint64_t *word, enum strategy_family family,
                                         enum strategy below, uint64_t now, uint64_t *deadline_ns)
{
    struct setting setting = setting_read(word, family, now);
    if (setting.timed == NO_STRATEGY)
        return setting.lasting == NO_STRATEGY ? below : setting.lasting;
    if (setting.until_ns < *deadline_ns)
        *deadline_ns = setting.until_ns;
    return setting.timed;
}

/* Lock 0 gives the strategy of the locks that have no setting of their own. */
static inline enum strategy settings_strategy(const struct settings *settings,
                                              enum strategy_family family, uint32_t lock,
                                              uint64_t now, uint64_t *deadline_ns)
{
    enum strategy strategy = STRATEGY_STOCK;
    if (family == NO_FAMILY)
        return strategy;
    strategy = setting_over(&settings->by_family[family], family, strategy, now, deadline_ns);
    strategy = setting_over(&settings->by_lock[lock], family, strategy, now, deadline_ns);
    return setting_over(&settings->by_compare[family], family, strategy, now, deadline_ns);
}

static inline void settings_resolve(struct segment *segment)
{
    struct controls *controls = &segment->controls;
    uint32_t version;
    do {
        version = atomic_load(&segment->settings.version);
        uint64_t now = now_ns(), deadline_ns = UINT64_MAX;
        for (uint32_t lock = 1; lock < NAME_LIMIT && PEEK(segment->locks.hashes[lock]); lock++) {
            enum strategy_family family = lock_family_of(segment, lock);
            uint8_t strategy =
                settings_strategy(&segment->settings, family, lock, now, &deadline_ns);
            if (PEEK(controls->in_force[lock]) != strategy)
                atomic_store(&controls->in_force[lock], strategy);
        }
        atomic_store(&controls->deadline_ns, deadline_ns);
    } while (version != atomic_load(&segment->settings.version));
}

/* After a setting has changed, or a lock has been named. */
static inline void settings_refresh(struct segment *segment)
{
    atomic_fetch_add(&segment->settings.version, 1);
    atomic_store(&segment->controls.deadline_ns, 0);
    settings_resolve(segment);
}

static inline void settings_change(struct segment *segment, _Atomic uint64_t *word,
                                   struct setting setting)
{
    atomic_store(word, setting_pack(setting));
    settings_refresh(segment);
}
