#include "tracer/lttng/present.h"

#include "tracer/lttng/dictionary.h"
#include "tracer/lttng/drain.h"
#include "tracer/lttng/events.h"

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

/* Each holder is given one release, however many it blocks. */
static void trace_unfinished(struct present_wait *wait, GArray *holders, uint64_t end_ns)
{
    struct wait_times *times = &wait->times;
    if (times->was_queued || times->sleep_ns)
        times->sleep_ns += end_ns - (times->start_ns + times->wait_ns);
    times->wait_ns = end_ns - times->start_ns;
    uint32_t id = dictionary_context(&wait->context);
    lttng_ust_tracepoint(pg_lockscope, unfinished_wait, id, times);
    for (guint i = 0; times->was_queued && i < holders->len; i++) {
        struct holder *holder = &g_array_index(holders, struct holder, i);
        if (!holder_blocks(holder, &wait->context))
            continue;
        if (holder->pid)
            trace_release(dictionary_holder(holder), holder->address, end_ns);
        holder->pid = 0;
        break;
    }
}

struct present present_copy(const struct live *live)
{
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(struct present_wait));
    struct present_wait wait;
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++)
        if (live_present_wait(live, index, &wait))
            g_array_append_val(waits, wait);
    uint64_t time_ns = now_ns();
    return (struct present){waits, holders_now(live), time_ns};
}

void present_trace(struct present *present, bool is_the_end)
{
    for (guint i = 0; i < present->waits->len; i++) {
        struct present_wait *wait = &g_array_index(present->waits, struct present_wait, i);
        if (wait->times.start_ns + wait->times.wait_ns > present->time_ns)
            continue;
        dictionary_add_stack(&wait->stack);
        dictionary_add_query(&wait->query);
        if (wait->state == WAIT_OPEN) {
            trace_unfinished(wait, present->holders, present->time_ns);
            drained.waits += is_the_end;
        } else if (is_the_end) {
            trace_wait(&wait->context, &(struct wait_record){.times = wait->times});
        }
    }
    g_array_unref(present->waits);
    g_array_unref(present->holders);
}
