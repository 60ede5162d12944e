#include "tracer/lttng/unfinished.h"

#include "common/units.h"
#include "tracer/lttng/drain.h"
#include "tracer/lttng/provider.h"

#define WATCHED_AGE_NS (100 * NS_PER_MS)

static struct waiter *waiter_at(const struct unfinished *all, guint index)
{
    return &g_array_index(all->waiters, struct waiter, index);
}

void trace_unsampled(const struct live *live, uint32_t recording, uint64_t time_ns)
{
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        const struct slot *slot = &live->segment->spaces[index].slot;
        for (uint16_t lock = 0, locks = live_lock_count(live); lock < locks; lock++) {
            if (slot->locks[lock].unsampled.recording != recording)
                continue;
            struct wait_context context;
            struct wait_record record = unsampled_record(slot, lock, time_ns, &context);
            trace_wait(&context, &record);
        }
    }
}

struct unfinished unfinished_read(const struct live *live, uint64_t least_age_ns)
{
    struct unfinished all;
    all.waiters = waiters_read(live, least_age_ns, &all.time_ns);
    all.holders = g_new0(struct wait_context, all.waiters->len);
    /* A lock's holders are traced as its last releases, so each needs only one of its waiters. */
    g_autoptr(GHashTable) given = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < all.waiters->len; i++) {
        const struct waiter *waiter = waiter_at(&all, i);
        guint next = GPOINTER_TO_UINT(g_hash_table_lookup(given, waiter->holders));
        if (!waiter->is_steady || !waiter->wait.times.was_queued || next >= waiter->holders->len)
            continue;
        const struct holder *holder = &g_array_index(waiter->holders, struct holder, next);
        if (holder->mode == MODE_EXCLUSIVE || waiter->wait.context.mode == MODE_EXCLUSIVE) {
            all.holders[i] = dictionary_holder(dictionary, holder);
            g_hash_table_insert(given, waiter->holders, GUINT_TO_POINTER(next + 1));
        }
    }
    return all;
}

static void unfinished_clear(struct unfinished *all)
{
    g_clear_pointer(&all->waiters, g_array_unref);
    g_free(all->holders);
}

static void trace_waiter(const struct unfinished *all, guint index, bool may_go_on)
{
    uint64_t time_ns = all->time_ns;
    struct current_wait *wait = &waiter_at(all, index)->wait;
    struct wait_times *times = &wait->times;
    if (times->wait_ns > time_ns - times->start_ns)
        return;
    dictionary_add_stack(dictionary, &wait->stack);
    dictionary_add_query(dictionary, &wait->query);
    if (wait->state == WAIT_PARKED) {
        if (!may_go_on)
            trace_wait(&wait->context, &(struct wait_record){.times = *times});
        return;
    }
    if (times->was_queued || times->sleep_ns)
        times->sleep_ns += time_ns - (times->start_ns + times->wait_ns);
    times->wait_ns = time_ns - times->start_ns;
    uint32_t id = dictionary_context(dictionary, &wait->context);
    TRACE(unfinished_wait, id, times->start_ns, times->wait_ns, times->sleep_ns, times->was_queued,
          may_go_on);
    drained.waits += !may_go_on;
    if (all->holders[index].pid)
        TRACE(release, dictionary_context(dictionary, &all->holders[index]),
              wait->context.target.address, time_ns);
}

void unfinished_trace(struct unfinished *all, bool is_the_end)
{
    for (guint i = 0; i < all->waiters->len; i++)
        trace_waiter(all, i, !is_the_end);
    unfinished_clear(all);
}

void trace_crashed_waits(const struct live *live)
{
    static struct unfinished watched;
    for (guint i = 0; watched.waiters && i < watched.waiters->len; i++) {
        const struct waiter *waiter = waiter_at(&watched, i);
        if (PEEK(live->segment->owners[waiter->slot]) == (int32_t)waiter->wait.context.pid)
            continue;
        /* A process that left in the ordinary way has put its wait in its ring first. */
        drain_rings();
        if (!drain_has_delivered(waiter->slot))
            trace_waiter(&watched, i, false);
    }
    unfinished_clear(&watched);
    watched = unfinished_read(live, WATCHED_AGE_NS);
    for (guint i = 0; i < watched.waiters->len; i++)
        drain_watch(waiter_at(&watched, i)->slot, waiter_at(&watched, i)->wait.times.start_ns);
}
