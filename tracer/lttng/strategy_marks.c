#include "tracer/lttng/strategy_marks.h"

#include "tracer/lttng/provider.h"
#include "tracer/server/control.h"
#include "tracer/snapshot/dictionary.h"

/* What the trace says so far. Lock 0 is the default; for others, NO_STRATEGY means as that. */
static enum strategy marked[FAMILY_COUNT][NAME_LIMIT];
static uint32_t marked_version;
static uint64_t next_deadline_ns;

static void mark(uint64_t now, enum strategy_family family, uint32_t lock, enum strategy strategy)
{
    uint32_t id = dictionary_lock(lock);
    TRACE(strategy, now, family, id, strategies[strategy].name);
}

void strategy_marks_update(const struct live *live, uint64_t now)
{
    const struct settings *settings = &live->segment->settings;
    uint32_t version = atomic_load(&settings->version);
    if (version == marked_version && now < next_deadline_ns)
        return;
    marked_version = version;
    next_deadline_ns = UINT64_MAX;

    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        enum strategy usual = settings_strategy(settings, family, 0, now, &next_deadline_ns);
        if (usual != marked[family][0])
            mark(now, family, 0, marked[family][0] = usual);
    }
    for (uint32_t lock = 1, count = live_lock_count(live); lock < count; lock++) {
        enum strategy_family family = lock_family_of(live->segment, lock);
        if (family == NO_FAMILY)
            continue;
        enum strategy strategy = settings_strategy(settings, family, lock, now, &next_deadline_ns);
        enum strategy own = strategy == marked[family][0] ? NO_STRATEGY : strategy;
        if (own != marked[family][lock])
            mark(now, family, lock, strategy);
        marked[family][lock] = own;
    }
}

void strategy_marks_begin(const struct live *live, uint64_t now)
{
    for (uint32_t lock = 0; lock < NAME_LIMIT; lock++)
        marked[FAMILY_LWLOCK][lock] = marked[FAMILY_SPINLOCK][lock] = NO_STRATEGY;
    next_deadline_ns = 0;
    strategy_marks_update(live, now);
}
