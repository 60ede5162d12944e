/*
 * The shared segment: a sealed memfd that the postmaster creates and its children inherit.
 *
 *   header | slot 0, ring 0 | slot 1, ring 1 | ...
 *
 * header.h and slot.h have the layout of the parts, and this file maps the whole.
 *
 * A process writes only its own slot and ring, and adds to the name tables. Slots and rings outlive
 * their processes: counters and ring positions run on from one owner to the next, so the server's
 * totals are a sum over slots.
 *
 * Neither side trusts what it reads here. An address is only ever compared, and every index and
 * length is checked. The file is sparse, and touching a hole may raise SIGBUS, so whoever needs a
 * part allocates it first.
 *
 * The CPU may be weakly ordered. Each kind of access is safe for its own reason:
 *
 * - Rings and names are released by a store of `head`, `tail` or `complete`, and acquired by its
 *   load.
 * - `wait` and `held` are copied between two loads of a counter, with fences on both sides.
 * - `owners` and `settings` are sequentially consistent, and the claim of a slot acquires its last
 *   owner's stores.
 * - `woken_ns` is written before sem_post and read after sem_wait, which order it.
 * - `in_force` needs no order: any strategy is correct at any time.
 * - Counters and `session_state` have one writer, and a reader that may be a moment behind.
 * - `structures` are written before the first use of what they describe, and only for naming.
 */
#pragma once

#include <sys/mman.h>

#include "common/clock.h"
#include "preload/abi/header.h"

#define SEGMENT_NAME "pg_lockscope"
#define SEGMENT_LINK "/memfd:" SEGMENT_NAME " (deleted)" /* as /proc shows it */

static inline size_t segment_bytes(uint32_t slot_count)
{
    return offsetof(struct segment, spaces) + slot_count * sizeof(struct slot_space);
}

/* Aligns the mapping to the largest page size, as struct slot_space needs. NULL on failure. */
static inline struct segment *segment_map(int descriptor, size_t bytes)
{
    char *room =
        mmap(NULL, bytes + LARGEST_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)room % LARGEST_PAGE_BYTES;
    char *start = room + before;
    if (mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0) !=
        start) {
        munmap(room, bytes + LARGEST_PAGE_BYTES);
        return NULL;
    }
    if (before)
        munmap(room, before);
    munmap(start + bytes, LARGEST_PAGE_BYTES - before);
    /* A core dump would fill in every hole, and a huge page many at a time. */
    madvise(start, bytes, MADV_DONTDUMP);
    madvise(start, bytes, MADV_NOHUGEPAGE);
    return (struct segment *)start;
}
