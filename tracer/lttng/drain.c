#include "tracer/lttng/drain.h"

#include "tracer/lttng/provider.h"
#include "tracer/record/recorder.h"

#define DICTIONARY_SIZE (1 << 14)

struct drained drained;
struct dictionary *dictionary;

static const struct live *live;
static uint64_t start_ns;

/* Our side of each ring, which nothing in the segment can change. */
static struct reader {
    uint64_t tail, watched_start_ns;
    struct wait_context *contexts;
} readers[SLOT_LIMIT];

static void trace_definition(const struct event *event, G_GNUC_UNUSED void *data)
{
    trace_event(event);
}

void drain_start(const struct live *server, bool raw_queries)
{
    live = server;
    g_clear_pointer(&dictionary, dictionary_free);
    dictionary = dictionary_new(
        live, (struct dictionary_options){trace_definition, .size = DICTIONARY_SIZE,
                                          .reads_rings = true, .keeps_raw_queries = raw_queries});
    /* A recorder that was killed has left its recording on, and its rings full. */
    if (live_switch_recording(live, 0, false))
        g_usleep(LAST_RECORDS_US);
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        struct slot_space *space = &live->segment->spaces[index];
        ring_allocate(live->descriptor, live->segment, space);
        readers[index].tail = atomic_load(&space->slot.ring.head);
        atomic_store(&space->slot.ring.tail, readers[index].tail);
    }
    /* That may have dropped stacks and queries, so each process must send its own again. */
    atomic_fetch_add(&live->segment->controls.generation, 1);
    start_ns = now_ns();
}

void trace_wait(const struct wait_context *context, const struct wait_record *record)
{
    const struct wait_times *times = &record->times;
    /* A parked wait may be written down long after its end. */
    if (times->start_ns + times->wait_ns < start_ns)
        return;
    uint32_t id = dictionary_context(dictionary, context);
    if (times->was_queued)
        TRACE(queued_wait, id, times->start_ns, times->wait_ns, times->sleep_ns, times->woken_ns,
              times->last_woken_ns, MAX(times->wakeups, 1) - 1);
    else if (times->wait_ns)
        TRACE(wait, id, times->start_ns, times->wait_ns, times->sleep_ns);
    if (record->short_count)
        TRACE(short_waits, id, times->start_ns, record->short_count, record->short_ns);
    drained.waits += (times->wait_ns != 0) + record->short_count;
    drained.longest_wait_ns = MAX(drained.longest_wait_ns, times->wait_ns);
}

static bool is_possible(const struct wait_context *context)
{
    return context->lock < NAME_LIMIT && context->backend_type < NAME_LIMIT &&
           context->target.type <= TARGET_LOCK_TAG;
}

/* False if the record is impossible, which means that the segment is corrupted. */
static bool trace_record(struct wait_context *contexts, const union record *record, uint64_t now)
{
    size_t bytes = record->header.bytes;
    uint32_t type = record->header.type;
    if (type == RECORD_WAIT && bytes == sizeof record->wait &&
        record->wait.short_ns <= UINT32_MAX && times_are_possible(&record->wait.times, now))
        trace_wait(&contexts[record->wait.context % RING_CONTEXTS], &record->wait);
    else if (type == RECORD_RELEASE && bytes == sizeof record->release &&
             record->release.time_ns <= now)
        TRACE(release,
              dictionary_context(dictionary, &contexts[record->release.context % RING_CONTEXTS]),
              record->release.address, record->release.time_ns);
    else if (type == RECORD_CONTEXT && bytes == sizeof record->context &&
             is_possible(&record->context.context))
        contexts[record->context.place % RING_CONTEXTS] = record->context.context;
    else if (type == RECORD_STACK && bytes >= stack_record_bytes(0) &&
             record->stack.stack.depth <= STACK_DEPTH_LIMIT &&
             bytes == stack_record_bytes(record->stack.stack.depth))
        dictionary_add_stack(dictionary, &record->stack.stack);
    else if (type == RECORD_QUERY && bytes >= query_record_bytes(0) &&
             memchr(record->query.query.text, '\0',
                    bytes - offsetof(struct query_record, query.text)))
        dictionary_add_query(dictionary, &record->query.query);
    else
        return false;
    return true;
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
    for (uint64_t now = now_ns(); reader->tail != head;) {
        if (!ring_read(space, &reader->tail, head, &record) ||
            !trace_record(reader->contexts, &record, now)) {
            drained.is_corrupted = true;
            return 0;
        }
        if (record.header.type == RECORD_WAIT &&
            record.wait.times.start_ns == reader->watched_start_ns)
            reader->watched_start_ns = 0;
    }
    atomic_store_explicit(&space->slot.ring.tail, head, memory_order_release);
    return held;
}

size_t drain_rings(void)
{
    size_t fullest = 0;
    for (uint32_t index = 0, slots = live_slots(live); index < slots && !drained.is_corrupted;
         index++) {
        size_t held = drain_ring(index);
        fullest = MAX(fullest, held);
    }
    return fullest;
}

void drain_watch(uint32_t index, uint64_t wait_start_ns)
{
    readers[index].watched_start_ns = wait_start_ns;
}

bool drain_has_delivered(uint32_t index)
{
    return readers[index].watched_start_ns == 0;
}

void drain_send_relations(bool may_block)
{
    static size_t sent;
    const GArray *keys = dictionary_relations(dictionary);
    while (sent < keys->len) {
        struct recorder_message message = {.type = MESSAGE_NAMES};
        message.key_count = MIN(keys->len - sent, G_N_ELEMENTS(message.keys));
        memcpy(message.keys, &g_array_index(keys, struct relation_key, sent),
               message.key_count * sizeof *message.keys);
        if (!recorder_send(&message, may_block))
            return;
        sent += message.key_count;
    }
}
