#include "tracer/lttng/strategy_marks.h"

#include "tracer/lttng/events.h"
#include "tracer/server/control.h"
#include "tracer/snapshot/dictionary.h"

/* What the trace says so far. Lock 0 is the default; for others, NO_STRATEGY means as that. */
static enum strategy marked[KIND_COUNT][NAME_LIMIT];
static uint32_t marked_version;
static uint64_t next_deadline_ns;

static void mark(uint64_t now, enum lock_kind kind, uint32_t lock, enum strategy strategy)
{
    uint32_t id = dictionary_lock(lock);
    lttng_ust_tracepoint(pg_lockscope, strategy, now, schema_kind(kind), id,
                         strategies[strategy].name);
}

void strategy_marks_update(const struct live *live, uint64_t now)
{
    const struct settings *settings = &live->segment->settings;
    uint32_t version = atomic_load(&settings->version);
    if (version == marked_version && now < next_deadline_ns)
        return;
    marked_version = version;
    next_deadline_ns = UINT64_MAX;

    for (enum lock_kind kind = 0; kind < KIND_COUNT; kind++) {
        enum strategy usual = settings_strategy(settings, kind, 0, now, &next_deadline_ns);
        if (usual != marked[kind][0])
            mark(now, kind, 0, marked[kind][0] = usual);
    }
    for (uint32_t lock = 1, count = live_lock_count(live); lock < count; lock++) {
        enum lock_kind kind = lock_kind_of(live->segment, lock);
        enum strategy strategy = settings_strategy(settings, kind, lock, now, &next_deadline_ns);
        enum strategy own = strategy == marked[kind][0] ? NO_STRATEGY : strategy;
        if (own != marked[kind][lock])
            mark(now, kind, lock, strategy);
        marked[kind][lock] = own;
    }
}

void strategy_marks_begin(const struct live *live, uint64_t now)
{
    for (uint32_t lock = 0; lock < NAME_LIMIT; lock++)
        marked[KIND_LWLOCK][lock] = marked[KIND_SPINLOCK][lock] = NO_STRATEGY;
    next_deadline_ns = 0;
    strategy_marks_update(live, now);
}
