#include "tracer/lttng/drain.h"

#include <unistd.h>

#include "common/units.h"
#include "tracer/activity.h"
#include "tracer/lttng/dictionary.h"
#include "tracer/lttng/events.h"
#include "tracer/lttng/strategy_marks.h"

/* For a process that saw the recording on just before it went off. */
#define LAST_RECORDS_US 5000

/* How long the reader is kept waiting for a releaser that is not running. */
#define LONGEST_RELEASE_NS (2 * NS_PER_S)

#define ACTIVITY_INTERVAL_NS (5 * NS_PER_MS)

struct losses {
    uint64_t waits, wait_ns, releases;
};

/* Our side of a ring, which nothing in the segment can change. */
struct reader {
    uint64_t tail;
    struct wait_context *contexts;
};

static const struct live *live;
static uint32_t recording;
static uint64_t start_ns, waits_traced;
static struct wait_totals totals_at_start[NAME_LIMIT];
static struct losses losses_at_start;
static struct reader readers[SLOT_LIMIT];
static uint64_t activity_ns[SCHEMA_DOINGS], sampled_ns;

static const struct slot *slot_at(uint32_t index)
{
    return &live->segment->spaces[index].slot;
}

static struct losses count_losses(void)
{
    struct losses losses = {0};
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        const struct ring *ring = &slot_at(index)->ring;
        losses.waits += PEEK(ring->lost_waits);
        losses.wait_ns += PEEK(ring->lost_wait_ns);
        losses.releases += PEEK(ring->lost_releases);
    }
    return losses;
}

void drain_start(const struct live *server, bool raw_queries)
{
    live = server;
    /* A recorder that was killed has left its recording on, and its rings full. */
    if (live_switch_recording(live, 0, false))
        g_usleep(LAST_RECORDS_US);
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        struct slot_space *space = &live->segment->spaces[index];
        ring_allocate(live->descriptor, live->segment, space);
        readers[index].tail = atomic_load(&space->slot.ring.head);
        atomic_store(&space->slot.ring.tail, readers[index].tail);
    }
    dictionary_start(live, raw_queries);

    start_ns = sampled_ns = now_ns();
    g_autofree char *version = LIVE_TEXT(live, server_version);
    lttng_ust_tracepoint(pg_lockscope, begin, SCHEMA_VERSION, g_get_host_name(), version,
                         sysconf(_SC_NPROCESSORS_ONLN), start_ns, g_get_real_time() * 1000,
                         LONG_WAIT_NS, MAX(sysconf(_SC_LEVEL1_DCACHE_LINESIZE), 0), raw_queries);
    strategy_marks_update(live, start_ns);
    losses_at_start = count_losses();
    recording = g_random_int() | 1;
    live_totals(live, totals_at_start);
    live_switch_recording(live, recording, raw_queries);
}

static void trace_wait(const struct wait_context *context, const struct wait_record *record)
{
    const struct wait_times *times = &record->times;
    /* A parked wait may be written down long after its end. */
    if (times->start_ns + times->wait_ns < start_ns)
        return;
    uint32_t id = dictionary_context(context);
    if (times->was_queued)
        lttng_ust_tracepoint(pg_lockscope, queued_wait, id, times, MAX(times->wakeups, 1) - 1);
    else if (times->wait_ns)
        lttng_ust_tracepoint(pg_lockscope, wait, id, times->start_ns, times->wait_ns,
                             times->sleep_ns);
    if (record->short_count)
        lttng_ust_tracepoint(pg_lockscope, short_waits, id, times->start_ns, record->short_count,
                             record->short_ns);
    waits_traced += (times->wait_ns != 0) + record->short_count;
}

static void trace_release(uint32_t context, uint64_t address, uint64_t time_ns)
{
    lttng_ust_tracepoint(pg_lockscope, release, context, address, time_ns);
}

static void trace_record(struct wait_context *contexts, const union record *record)
{
    size_t bytes = record->header.bytes;
    uint32_t type = record->header.type;
    if (type == RECORD_WAIT && bytes == sizeof record->wait)
        trace_wait(&contexts[record->wait.context % RING_CONTEXTS], &record->wait);
    else if (type == RECORD_RELEASE && bytes == sizeof record->release)
        trace_release(dictionary_context(&contexts[record->release.context % RING_CONTEXTS]),
                      record->release.address, record->release.time_ns);
    else if (type == RECORD_CONTEXT && bytes == sizeof record->context)
        contexts[record->context.place % RING_CONTEXTS] = record->context.context;
    else if (type == RECORD_STACK && bytes >= stack_record_bytes(0) &&
             record->stack.stack.depth <= STACK_DEPTH_LIMIT &&
             bytes == stack_record_bytes(record->stack.stack.depth))
        dictionary_add_stack(&record->stack.stack);
    else if (type == RECORD_QUERY && bytes >= query_record_bytes(0) &&
             memchr(record->query.query.text, '\0',
                    bytes - offsetof(struct query_record, query.text)))
        dictionary_add_query(&record->query.query);
}

static size_t drain_ring(uint32_t index)
{
    struct slot_space *space = &live->segment->spaces[index];
    struct reader *reader = &readers[index];
    ring_allocate(live->descriptor, live->segment, space);
    uint64_t head = atomic_load_explicit(&space->slot.ring.head, memory_order_acquire);
    size_t held = head - reader->tail;
    if (held == 0)
        return 0;
    if (!reader->contexts)
        reader->contexts = g_new0(struct wait_context, RING_CONTEXTS);
    union record record;
    while (reader->tail != head && ring_read(space, &reader->tail, head, &record))
        trace_record(reader->contexts, &record);
    reader->tail = head;
    atomic_store_explicit(&space->slot.ring.tail, head, memory_order_release);
    return held;
}

size_t drain_rings(void)
{
    uint64_t now = now_ns();
    strategy_marks_update(live, now);
    if (now - sampled_ns >= ACTIVITY_INTERVAL_NS && PEEK(live->segment->controls.recording)) {
        activity_sample(live, now - sampled_ns, activity_ns);
        sampled_ns = now;
    }
    size_t fullest = 0;
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        size_t held = drain_ring(index);
        fullest = MAX(fullest, held);
    }
    return fullest;
}

static struct drain_counts mark(uint64_t time_ns, uint64_t settled_ns, uint64_t open_since_ns,
                                bool is_final)
{
    lttng_ust_tracepoint(pg_lockscope, activity, time_ns, activity_ns);
    memset(activity_ns, 0, sizeof activity_ns);
    struct losses losses = count_losses();
    uint64_t lost_waits = losses.waits - losses_at_start.waits;
    /* Untracked processes count from the server's start: those from before may still be running. */
    lttng_ust_tracepoint(
        pg_lockscope, progress, time_ns, lost_waits, losses.wait_ns - losses_at_start.wait_ns,
        losses.releases - losses_at_start.releases, PEEK(live->segment->untracked_processes),
        settled_ns, open_since_ns, is_final);
    return (struct drain_counts){waits_traced, lost_waits};
}

/* Whatever the slots do not show as under way is in the rings, which are emptied afterwards. */
struct drain_counts drain_mark_progress(void)
{
    uint64_t now = now_ns(), settled_ns = now, open_since_ns = now - LAST_RECORDS_US * NS_PER_US;
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        uint64_t releasing_ns = atomic_load(&slot_at(index)->releasing_since_ns);
        if (now - MIN(now, releasing_ns) < LONGEST_RELEASE_NS)
            settled_ns = MIN(settled_ns, releasing_ns);
        struct present_wait wait;
        if (live_present_wait(live, index, &wait))
            open_since_ns = MIN(open_since_ns, wait.times.start_ns);
    }
    drain_rings();
    return mark(now, settled_ns, open_since_ns, false);
}

static void trace_unsampled(uint64_t time_ns)
{
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        for (uint16_t lock = 0, locks = live_lock_count(live); lock < locks; lock++) {
            if (slot_at(index)->locks[lock].unsampled.recording != recording)
                continue;
            struct wait_context context;
            struct wait_record record = unsampled_record(slot_at(index), lock, time_ns, &context);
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
    waits_traced++;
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

static GArray *copy_present_waits(void)
{
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(struct present_wait));
    struct present_wait wait;
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++)
        if (live_present_wait(live, index, &wait))
            g_array_append_val(waits, wait);
    return waits;
}

static void trace_present_waits(GArray *waits, GArray *holders, uint64_t end_ns)
{
    for (guint i = 0; i < waits->len; i++) {
        struct present_wait *wait = &g_array_index(waits, struct present_wait, i);
        if (wait->times.start_ns + wait->times.wait_ns > end_ns)
            continue;
        dictionary_add_stack(&wait->stack);
        dictionary_add_query(&wait->query);
        if (wait->state == WAIT_OPEN)
            trace_unfinished(wait, holders, end_ns);
        else
            trace_wait(&wait->context, &(struct wait_record){.times = wait->times});
    }
}

static void trace_totals(const struct wait_totals totals[NAME_LIMIT])
{
    for (uint32_t lock = 0; lock < NAME_LIMIT; lock++) {
        struct wait_totals own = wait_totals_since(totals[lock], totals_at_start[lock]);
        if (!own.waits && !own.acquisitions)
            continue;
        uint32_t id = dictionary_lock(lock);
        lttng_ust_tracepoint(pg_lockscope, totals, id, own.waits, own.wait_ns, own.acquisitions,
                             wait_totals_mean_hold_ns(own));
    }
}

struct drain_counts drain_finish(void)
{
    /* The present first, and quickly: the server does not wait for us. */
    struct wait_totals totals[NAME_LIMIT];
    live_switch_recording(live, 0, false);
    g_autoptr(GArray) waits = copy_present_waits();
    uint64_t end_ns = now_ns();
    g_autoptr(GArray) holders = holders_now(live);
    live_totals(live, totals);

    g_usleep(LAST_RECORDS_US);
    drain_rings();
    trace_present_waits(waits, holders, end_ns);
    trace_unsampled(end_ns);
    trace_totals(totals);
    return mark(end_ns, end_ns, end_ns, true);
}
