#include "tracer/server/control.h"

#include <string.h>

#include "common/fail.h"
#include "common/text.h"

static const struct setting nothing = {NO_STRATEGY, NO_STRATEGY, 0};

bool control_check(const struct live *live, enum strategy_family family, enum strategy strategy,
                   GError **error)
{
    g_autofree char *refusal = LIVE_TEXT(live, own_attempt_refusal);
    return !*refusal || !strategy_needs_own_attempt(family, strategy) ||
           fail(error,
                "this server cannot run the LWLock strategy %s: %s" HINT
                "ttas and adaptive work without it",
                strategies[strategy].name, refusal);
}

GArray *control_find_locks(const struct live *live, enum strategy_family family, const char *name)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 1, count = live_lock_count(live); id < count; id++) {
        g_autofree char *found = live_lock_name(live, id);
        if (found && lock_family_of(live->segment, id) == family && lock_name_matches(found, name))
            g_array_append_val(ids, id);
    }
    return ids;
}

static void log_change(const struct live *live, struct change change)
{
    struct settings *settings = &live->segment->settings;
    change.unix_time_ns = g_get_real_time() * 1000;
    settings->changes[atomic_fetch_add(&settings->change_count, 1) % CHANGE_LIMIT] = change;
}

void control_set(const struct live *live, enum strategy_family family, uint32_t lock,
                 enum strategy strategy, uint64_t duration_ns)
{
    struct settings *settings = &live->segment->settings;
    _Atomic uint64_t *word = lock ? &settings->by_lock[lock] : &settings->by_family[family];
    struct setting setting = {strategy, NO_STRATEGY, 0};
    if (duration_ns)
        setting = (struct setting){setting_read(word, family, 0).lasting, strategy,
                                   now_ns() + duration_ns};
    settings_change(live->segment, word, setting);
    log_change(live, (struct change){.duration_ns = duration_ns,
                                     .lock = lock,
                                     .family = family,
                                     .strategy = strategy});
}

void control_reset(const struct live *live)
{
    struct settings *settings = &live->segment->settings;
    for (uint32_t lock = 0; lock < NAME_LIMIT; lock++)
        atomic_store(&settings->by_lock[lock], setting_pack(nothing));
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        settings_change(live->segment, &settings->by_compare[family], nothing);
        settings_change(live->segment, &settings->by_family[family], nothing);
    }
    log_change(live, (struct change){.is_reset = true});
}

void control_override(const struct live *live, enum strategy_family family, enum strategy strategy,
                      uint64_t lease_ns)
{
    settings_change(live->segment, &live->segment->settings.by_compare[family],
                    (struct setting){NO_STRATEGY, strategy, now_ns() + lease_ns});
}

enum strategy control_in_force(const struct live *live, enum strategy_family family, uint32_t lock)
{
    uint64_t deadline_ns = UINT64_MAX;
    return settings_strategy(&live->segment->settings, family, lock, now_ns(), &deadline_ns);
}

size_t control_changes(const struct live *live, struct change changes[CHANGE_LIMIT])
{
    const struct settings *settings = &live->segment->settings;
    uint32_t end = PEEK(settings->change_count);
    size_t count = 0;
    for (uint32_t number = end - MIN(end, CHANGE_LIMIT); number != end; number++) {
        changes[count] = settings->changes[number % CHANGE_LIMIT];
        count += changes[count].family < FAMILY_COUNT && changes[count].strategy < STRATEGY_COUNT;
    }
    return count;
}

void control_runs(const struct live *live, uint64_t runs[FAMILY_COUNT][STRATEGY_COUNT])
{
    memset(runs, 0, FAMILY_COUNT * sizeof *runs);
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++)
        for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
            for (enum strategy strategy = 0; strategy < STRATEGY_COUNT; strategy++)
                runs[family][strategy] +=
                    PEEK(live->segment->spaces[index].slot.runs[family][strategy]);
}
