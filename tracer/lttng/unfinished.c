#include "tracer/lttng/unfinished.h"

#include "common/units.h"
#include "tracer/lttng/drain.h"
#include "tracer/lttng/provider.h"
#include "tracer/snapshot/dictionary.h"

#define WATCHED_AGE_NS (100 * NS_PER_MS)

struct seen_wait {
    uint32_t index; /* of its slot */
    struct current_wait wait;
    struct wait_context holder; /* with pid 0, none */
};

void present_trace_unsampled(const struct live *live, uint32_t recording, uint64_t time_ns)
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

/* Now, while the holders live to be asked. Each is given to one waiter, however many it blocks. */
static void add_holders(const struct live *live, GArray *waits)
{
    g_autoptr(GArray) holders = holders_now(live);
    for (guint i = 0; i < waits->len; i++) {
        struct seen_wait *seen = &g_array_index(waits, struct seen_wait, i);
        for (guint j = 0; seen->wait.state == WAIT_OPEN && j < holders->len; j++) {
            struct holder *holder = &g_array_index(holders, struct holder, j);
            if (!seen->wait.times.was_queued || !holder_blocks(holder, &seen->wait.context))
                continue;
            if (holder->pid)
                seen->holder = dictionary_holder(holder);
            holder->pid = 0;
            break;
        }
    }
}

struct present present_copy(const struct live *live, uint64_t least_age_ns)
{
    struct present present = {g_array_new(FALSE, FALSE, sizeof(struct seen_wait)), now_ns()};
    struct seen_wait seen = {0};
    for (uint32_t slots = live_slots(live); seen.index < slots; seen.index++)
        if (live_current_wait(live, seen.index, &seen.wait) &&
            seen.wait.times.start_ns + least_age_ns < present.time_ns)
            g_array_append_val(present.waits, seen);
    present.time_ns = now_ns();
    if (present.waits->len)
        add_holders(live, present.waits);
    return present;
}

static void trace_seen(struct seen_wait *seen, uint64_t time_ns, bool may_go_on)
{
    struct current_wait *wait = &seen->wait;
    struct wait_times *times = &wait->times;
    if (times->wait_ns > time_ns - times->start_ns)
        return;
    dictionary_add_stack(&wait->stack);
    dictionary_add_query(&wait->query);
    if (wait->state == WAIT_PARKED) {
        if (!may_go_on)
            trace_wait(&wait->context, &(struct wait_record){.times = *times});
        return;
    }
    if (times->was_queued || times->sleep_ns)
        times->sleep_ns += time_ns - (times->start_ns + times->wait_ns);
    times->wait_ns = time_ns - times->start_ns;
    uint32_t id = dictionary_context(&wait->context);
    TRACE(unfinished_wait, id, times->start_ns, times->wait_ns, times->sleep_ns, times->was_queued,
          may_go_on);
    drained.waits += !may_go_on;
    if (seen->holder.pid)
        trace_release(dictionary_context(&seen->holder), wait->context.target.address, time_ns);
}

void present_trace(struct present *present, bool is_the_end)
{
    for (guint i = 0; i < present->waits->len; i++)
        trace_seen(&g_array_index(present->waits, struct seen_wait, i), present->time_ns,
                   !is_the_end);
    g_array_unref(present->waits);
}

void present_watch_for_crash(const struct live *live)
{
    static struct present watched;
    for (guint i = 0; watched.waits && i < watched.waits->len; i++) {
        struct seen_wait *seen = &g_array_index(watched.waits, struct seen_wait, i);
        if (PEEK(live->segment->owners[seen->index]) == (int32_t)seen->wait.context.pid)
            continue;
        /* A process that left in the ordinary way has written its wait down first. */
        drain_rings();
        if (!drain_has_delivered(seen->index))
            trace_seen(seen, watched.time_ns, false);
    }
    if (watched.waits)
        g_array_unref(watched.waits);
    watched = present_copy(live, WATCHED_AGE_NS);
    for (guint i = 0; i < watched.waits->len; i++) {
        const struct seen_wait *seen = &g_array_index(watched.waits, struct seen_wait, i);
        drain_watch(seen->index, seen->wait.times.start_ns);
    }
}
