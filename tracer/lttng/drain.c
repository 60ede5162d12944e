#include "tracer/lttng/drain.h"

#include <unistd.h>

#include "tracer/lttng/dictionary.h"
#include "tracer/lttng/events.h"
#include "tracer/lttng/strategy_marks.h"
#include "tracer/schema.h"

/* For a process that saw the recording on just before it went off. */
#define LAST_RECORDS_US 5000

struct losses {
    uint64_t waits, wait_ns, processes;
};

static const struct live *live;
static uint32_t recording;
static uint64_t start_ns, waits_traced;
static struct wait_totals totals_at_start[NAME_LIMIT];
static struct losses losses_at_start;

/* Our own copy of each tail, which nothing in the segment can move. */
static uint64_t tails[SLOT_LIMIT];

static struct losses count_losses(void)
{
    struct losses losses = {.processes = PEEK(live->segment->untracked_processes)};
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        const struct ring *ring = &live->segment->spaces[index].slot.ring;
        losses.waits += PEEK(ring->lost_waits);
        losses.wait_ns += PEEK(ring->lost_wait_ns);
    }
    return losses;
}

void drain_start(const struct live *server)
{
    live = server;
    struct segment *segment = live->segment;
    /* A recorder that was killed has left its recording on, and its rings full. */
    if (atomic_exchange(&segment->controls.recording, 0))
        g_usleep(LAST_RECORDS_US);
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        struct slot_space *space = &segment->spaces[index];
        ring_allocate(live->descriptor, segment, space);
        tails[index] = atomic_load(&space->slot.ring.head);
        atomic_store(&space->slot.ring.tail, tails[index]);
    }
    dictionary_start(live);

    start_ns = now_ns();
    g_autofree char *version = LIVE_TEXT(live, server_version);
    lttng_ust_tracepoint(pg_lockscope, begin, SCHEMA_VERSION, g_get_host_name(), version,
                         sysconf(_SC_NPROCESSORS_ONLN), start_ns, g_get_real_time() * 1000,
                         LONG_WAIT_NS);
    strategy_marks_update(live, start_ns);
    /* Not the untracked processes: those from before may still be running. */
    losses_at_start = count_losses();
    losses_at_start.processes = 0;
    recording = g_random_int() | 1;
    live_totals(live, totals_at_start);
    atomic_store(&segment->controls.recording, recording);
}

static void trace_wait(const struct wait_record *record)
{
    /* A parked wait may be written down long after its end. */
    if (record->start_ns + record->wait_ns < start_ns)
        return;
    uint32_t context = dictionary_context(&record->context);
    if (record->wait_ns)
        lttng_ust_tracepoint(pg_lockscope, wait, context, record->start_ns, record->wait_ns,
                             record->sleep_ns);
    if (record->short_count)
        lttng_ust_tracepoint(pg_lockscope, short_waits, context, record->start_ns,
                             record->short_count, record->short_ns);
    waits_traced += (record->wait_ns != 0) + record->short_count;
}

static void trace_record(const union record *record)
{
    const struct raw_stack *stack = &record->stack.stack;
    size_t bytes = record->header.bytes;
    if (record->header.type == RECORD_WAIT && bytes == sizeof record->wait)
        trace_wait(&record->wait);
    else if (record->header.type == RECORD_STACK && bytes >= stack_record_bytes(0) &&
             bytes == stack_record_bytes(stack->depth))
        dictionary_add_stack(stack);
}

static size_t drain_ring(uint32_t index)
{
    struct slot_space *space = &live->segment->spaces[index];
    struct ring *ring = &space->slot.ring;
    ring_allocate(live->descriptor, live->segment, space);
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
    size_t held = head - tails[index];
    if (held == 0)
        return 0;
    union record record;
    while (tails[index] != head && ring_read(space, &tails[index], head, &record))
        trace_record(&record);
    tails[index] = head;
    atomic_store_explicit(&ring->tail, head, memory_order_release);
    return held;
}

size_t drain_rings(void)
{
    strategy_marks_update(live, now_ns());
    size_t fullest = 0;
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        size_t held = drain_ring(index);
        fullest = MAX(fullest, held);
    }
    return fullest;
}

static struct drain_counts mark(uint64_t time_ns, bool is_final)
{
    struct losses losses = count_losses();
    uint64_t lost_waits = losses.waits - losses_at_start.waits;
    lttng_ust_tracepoint(pg_lockscope, progress, time_ns, lost_waits,
                         losses.wait_ns - losses_at_start.wait_ns, losses.processes, is_final);
    return (struct drain_counts){waits_traced, lost_waits};
}

struct drain_counts drain_mark_progress(void)
{
    return mark(now_ns(), false);
}

static void trace_unsampled(uint64_t time_ns)
{
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        const struct slot *slot = &live->segment->spaces[index].slot;
        for (uint16_t lock = 0, locks = live_lock_count(live); lock < locks; lock++) {
            if (slot->locks[lock].unsampled.recording != recording)
                continue;
            struct wait_record record = unsampled_record(slot, lock, time_ns);
            trace_wait(&record);
        }
    }
}

static void trace_present_waits(uint64_t end_ns)
{
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        struct present_wait wait;
        if (!live_present_wait(live, index, &wait) || wait.state != WAIT_PARKED ||
            wait.step_ns > end_ns)
            continue;
        dictionary_add_stack(&wait.stack);
        wait.context.stack = wait.stack.hash;
        trace_wait(&(struct wait_record){.context = wait.context,
                                         .start_ns = wait.start_ns,
                                         .wait_ns = wait.step_ns - wait.start_ns,
                                         .sleep_ns = wait.sleep_ns});
    }
}

struct drain_counts drain_finish(void)
{
    struct wait_totals totals[NAME_LIMIT];
    atomic_store(&live->segment->controls.recording, 0);
    uint64_t end_ns = now_ns();
    live_totals(live, totals);
    trace_present_waits(end_ns);
    g_usleep(LAST_RECORDS_US);
    drain_rings();
    trace_unsampled(end_ns);
    for (uint32_t lock = 0; lock < NAME_LIMIT; lock++) {
        uint64_t waits = totals[lock].waits - totals_at_start[lock].waits;
        uint32_t id = waits ? dictionary_lock(lock) : 0;
        if (waits)
            lttng_ust_tracepoint(pg_lockscope, totals, id, waits,
                                 totals[lock].wait_ns - totals_at_start[lock].wait_ns);
    }
    return mark(end_ns, true);
}
