/* The start of the segment, which all processes share: controls, settings and tables of names. */
#pragma once

#include "preload/abi/blind_spots.h"
#include "preload/abi/slot.h"

#define SEGMENT_MAGIC "PGLKSCOP"
#define SEGMENT_FORMAT 1

#define SLOT_LIMIT 8192
#define CHANGE_LIMIT 16

/* Entries are added in order and never change. Id 0 means unknown, or that it was full. */
struct name_table {
    _Atomic uint64_t hashes[NAME_LIMIT];
    struct name {
        uint64_t tag; /* a lock's kind, or a module's fingerprint */
        _Atomic uint8_t complete;
        char text[503];
    } names[NAME_LIMIT];
};

/* Read on every lock acquisition and seldom written, so it shares no cache line. */
struct controls {
    _Alignas(CACHE_LINE_BYTES) _Atomic uint8_t in_force[NAME_LIMIT]; /* see settings.h */
    _Atomic uint64_t deadline_ns; /* when in_force must be worked out again */
    _Atomic uint32_t recording;   /* the number of the running recording, or 0 */
    _Atomic uint32_t generation;  /* when it changes, processes send their stacks again */
    _Atomic uint8_t raw_queries;
    _Atomic uint8_t is_inert;      /* after `detach`: no waits or statements are noted */
    _Atomic uint64_t raw_until_ns; /* renewed by the recorder, so raw_queries ends if it dies */
};

/* The strategies that were asked for, each as a packed `struct setting`. Later fields win. */
struct settings {
    _Atomic uint64_t by_family[FAMILY_COUNT], by_lock[NAME_LIMIT], by_compare[FAMILY_COUNT];
    _Atomic uint32_t version;

    _Atomic uint32_t change_count;
    struct change {
        uint64_t unix_time_ns, duration_ns;
        uint16_t lock;
        uint8_t family, strategy, is_reset;
    } changes[CHANGE_LIMIT];
};

struct segment {
    /* These two stand first in every format. */
    char magic[8];
    uint32_t format;

    uint32_t slot_count;
    char library_version[32];
    char server_version[64];
    _Atomic uint8_t active;
    uint8_t was_attached;
    char hooks[768];               /* separated by spaces */
    char notice[512];              /* why the library is not active, or what it ignored at start */
    _Atomic uint8_t blind_spots;   /* bits are only ever set */
    uint64_t acquire_frame;        /* LWLockAcquire, as the top frame of a holder's stack */
    char own_attempt_refusal[128]; /* empty unless the self-check has failed */

    struct controls controls;
    struct settings settings;

    _Atomic uint64_t checkpoint_start_ns, checkpoint_end_ns; /* of the latest */

    _Atomic uint32_t slots_allocated; /* no slot from this index on has had an owner */
    _Atomic uint64_t untracked_processes;
    _Atomic int32_t owners[SLOT_LIMIT];

    struct name_table locks;
    struct name_table labels; /* modules, backend types and structures */

    /* PostgreSQL's shared memory, by the id of each structure's name. */
    struct structure {
        uint64_t start, bytes;
        uint8_t is_hash;
    } structures[NAME_LIMIT];

    /* When each semaphore was last posted. The waker writes it, and the woken process reads it. */
    _Atomic uint64_t woken_ns[SLOT_LIMIT];

    struct slot_space spaces[];
};

static inline enum wait_kind lock_kind_of(const struct segment *segment, uint32_t lock)
{
    uint64_t tag = segment->locks.names[lock].tag;
    return tag < KIND_COUNT ? tag : KIND_LWLOCK;
}

static inline enum strategy_family lock_family_of(const struct segment *segment, uint32_t lock)
{
    return wait_kinds[lock_kind_of(segment, lock)].family;
}
