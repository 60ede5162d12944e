/*
 * What a process tells the recorder, and the ring that carries it.
 *
 * The writer copies a record in and then releases `head`; the reader copies records out and then
 * releases `tail`. The writer never waits: what does not fit is dropped.
 */
#pragma once

#include <fcntl.h>
#include <string.h>

#include "preload/abi/segment.h"

enum record_type { RECORD_STACK = 1, RECORD_QUERY, RECORD_CONTEXT, RECORD_WAIT, RECORD_RELEASE };

struct record_header {
    uint32_t type;
    uint32_t bytes; /* header included; a multiple of 8 */
};

/* Both ends of a ring keep a table of this many contexts, and records refer to them by index. */
#define RING_CONTEXTS 64

struct context_record {
    struct record_header header;
    uint64_t place;
    struct wait_context context;
};

/* One wait, unless times.wait_ns is 0, and the totals of the short waits since the last sample. */
struct wait_record {
    struct record_header header;
    uint32_t context, short_count;
    uint64_t short_ns;
    struct wait_times times;
};

struct release_record {
    struct record_header header;
    uint32_t context;
    uint64_t address, time_ns;
};

/* Sent up to the end of its text. */
struct query_record {
    struct record_header header;
    struct query query;
};

static inline size_t query_record_bytes(size_t length)
{
    return (offsetof(struct query_record, query.text) + length + sizeof(uint64_t)) &
           -sizeof(uint64_t);
}

/* Sent without its unused frames. */
struct stack_record {
    struct record_header header;
    struct raw_stack stack;
};

static inline size_t stack_record_bytes(size_t depth)
{
    return offsetof(struct stack_record, stack.frames) + depth * sizeof(uint64_t);
}

union record {
    struct record_header header;
    struct context_record context;
    struct wait_record wait;
    struct release_record release;
    struct query_record query;
    struct stack_record stack;
};

/* A record of only a lock's unsampled short waits, for when no sample will follow them. */
static inline struct wait_record unsampled_record(const struct slot *slot, uint16_t lock,
                                                  uint64_t time_ns, struct wait_context *context)
{
    const struct unsampled *unsampled = &slot->locks[lock].unsampled;
    *context = (struct wait_context){.pid = unsampled->pid,
                                     .lock = lock,
                                     .backend_type = PEEK(slot->backend_type),
                                     .mode = unsampled->mode,
                                     .strategy = unsampled->strategy};
    return (struct wait_record){
        .short_count = unsampled->count, .short_ns = unsampled->wait_ns, .times.start_ns = time_ns};
}

/* Rings take no memory until a recording needs them. Either side may call this, at any time. */
static inline bool ring_allocate(int descriptor, struct segment *segment, struct slot_space *space)
{
    struct ring *ring = &space->slot.ring;
    if (!PEEK(ring->allocated) &&
        fallocate(descriptor, 0, space->ring_bytes - (uint8_t *)segment, RING_BYTES) == 0)
        POKE(ring->allocated, true);
    return PEEK(ring->allocated);
}

/* Maps in the pages that the next record will use. */
static inline void ring_touch(const struct slot_space *space, size_t bytes)
{
    const volatile uint8_t *ring_bytes = space->ring_bytes;
    uint64_t head = PEEK(space->slot.ring.head);
    if (PEEK(space->slot.ring.allocated)) {
        (void)ring_bytes[head % RING_BYTES];
        (void)ring_bytes[(head + bytes) % RING_BYTES];
    }
}

static inline bool ring_write(struct slot_space *space, const void *record, size_t bytes)
{
    struct ring *ring = &space->slot.ring;
    uint64_t head = PEEK(ring->head);
    uint64_t used = head - atomic_load_explicit(&ring->tail, memory_order_acquire);
    if (used > RING_BYTES - bytes || !PEEK(ring->allocated))
        return false;
    size_t at = head % RING_BYTES, room = RING_BYTES - at;
    if (bytes <= room) {
        memcpy(space->ring_bytes + at, record, bytes);
    } else {
        memcpy(space->ring_bytes + at, record, room);
        memcpy(space->ring_bytes, (const char *)record + room, bytes - room);
    }
    atomic_store_explicit(&ring->head, head + bytes, memory_order_release);
    return true;
}

static inline void ring_copy_out(const struct slot_space *space, uint64_t position, void *out,
                                 size_t bytes)
{
    size_t at = position % RING_BYTES, room = RING_BYTES - at;
    memcpy(out, space->ring_bytes + at, bytes < room ? bytes : room);
    if (bytes > room)
        memcpy((char *)out + room, space->ring_bytes, bytes - room);
}

/* Copies out the record at *position and steps over it. False if it is not a whole record. */
static inline bool ring_read(const struct slot_space *space, uint64_t *position, uint64_t head,
                             union record *record)
{
    struct record_header header;
    ring_copy_out(space, *position, &header, sizeof header);
    if (head - *position > RING_BYTES || header.bytes > head - *position ||
        header.bytes < sizeof header || header.bytes > sizeof *record)
        return false;
    ring_copy_out(space, *position, record, header.bytes);
    record->header = header;
    *position += header.bytes;
    return true;
}
