/*
 * The shared segment: a sealed memfd that the postmaster creates and its children inherit.
 *
 *   header | slot 0, ring 0 | slot 1, ring 1 | ...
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
 * - `in_force` stands alone: any strategy is correct at any time.
 * - Counters and `session_state` have one writer, and a reader that may be a moment behind.
 * - `structures` are written before the first use of what they describe, and only for naming.
 *
 * No strategy takes a lock on the word of a plain load, which only tells when to try the atomic.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#include "arch/gate.h"
#include "common/clock.h"
#include "preload/abi/blind_spots.h"
#include "preload/abi/wait_kinds.h"

#define SEGMENT_NAME "pg_lockscope"
#define SEGMENT_LINK "/memfd:" SEGMENT_NAME " (deleted)" /* as /proc shows it */
#define SEGMENT_MAGIC "PGLKSCOP"
#define SEGMENT_FORMAT 1

#define SLOT_LIMIT 8192
#define NAME_LIMIT GATE_LOCK_IDS
#define CHANGE_LIMIT 16
#define QUERY_BYTES 1023
#define STACK_DEPTH_LIMIT 128
#define RING_BYTES ((size_t)256 << 10)
#define LARGEST_PAGE_BYTES 65536
#define CACHE_LINE_BYTES 128

/* A wait that sleeps or lasts this long is an event of its own. Shorter ones are sampled. */
#define LONG_WAIT_NS 20000

/* Relaxed access, for words that order nothing else. */
#define PEEK(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define POKE(word, value) atomic_store_explicit(&(word), (value), memory_order_relaxed)
/* For a counter with one writer, which needs no locked instruction. */
#define BUMP(word, amount) POKE(word, PEEK(word) + (amount))

/* Entries are added in order and never change. Id 0 is unknown, and what a full table gives. */
struct name_table {
    _Atomic uint64_t hashes[NAME_LIMIT];
    struct name {
        uint64_t tag; /* a lock's kind, or a module's fingerprint */
        _Atomic uint8_t complete;
        char text[503];
    } names[NAME_LIMIT];
};

/* A module's fingerprint is the hash of this much of its start: ELF headers and build id. */
#define FINGERPRINT_BYTES 1024

/* A frame is a module's id in `labels`, above an address in its file. 0 is unknown code. */
#define FRAME_MODULE_SHIFT 48

struct raw_stack {
    uint64_t hash;
    uint16_t depth;
    uint8_t truncated;
    uint64_t frames[STACK_DEPTH_LIMIT];
};

/* PostgreSQL's BufferTag and LOCKTAG. */
struct buffer_tag {
    uint32_t tablespace, database, file, fork, block;
};
struct lock_tag {
    uint32_t fields[3];
    uint16_t last_field;
    uint8_t type, method;
};

enum target_type { TARGET_PLAIN, TARGET_BUFFER, TARGET_LOCK_TAG };

struct wait_target {
    uint64_t address;               /* 0 for the spins that do not show it */
    uint16_t partition, partitions; /* if the lock is in an array */
    union {
        struct buffer_tag buffer;
        struct lock_tag lock_tag;
    };
    uint64_t type;
};

/* What waits have in common. Compared and hashed as bytes, so it has no padding. */
struct wait_context {
    uint64_t stack, query; /* hashes of what was sent earlier, or 0 */
    uint64_t query_id;
    uint32_t pid, database;
    uint16_t lock, backend_type, mode, strategy;
    struct wait_target target;
};

struct wait_times {
    uint64_t start_ns, wait_ns, sleep_ns;
    /* Of an LWLock wait's sleep: from being woken to having a CPU, in all and the last time. */
    uint64_t woken_ns, last_woken_ns;
    uint32_t wakeups;
    uint32_t was_queued;
};

struct query {
    uint64_t hash;
    uint8_t is_raw;
    char text[QUERY_BYTES];
};

enum wait_state {
    WAIT_NONE,
    WAIT_OPEN,
    /*
     * Often we see each sleep or delay of a wait, but not its end, which follows the last of them
     * within nanoseconds. In between, such a wait is parked. Unless it is resumed, the next wait or
     * LWLock release finishes it, as of its last step.
     */
    WAIT_PARKED,
};

/* The wait that a process is in, from when its stack is taken. Changes while `sequence` is odd. */
struct current_wait {
    _Atomic uint32_t sequence;
    uint32_t state;
    struct wait_context context;
    struct wait_times times; /* as of its last step */
    struct raw_stack stack;
    struct query query;
};

struct lock_totals {
    _Atomic uint64_t waits, wait_ns;

    /* Short waits since the last sample. Stale under another recording or pid. */
    struct unsampled {
        uint32_t recording, pid;
        uint32_t count, wait_ns;
        uint32_t budget_ns, period_ns;
        uint8_t mode, strategy;
    } unsampled;

    /* The mean hold is the quotient of the first two. */
    struct hold_totals {
        _Atomic uint64_t weighted_ns, weight;
        uint64_t sampled_at_ns;
        uint32_t pid;
        uint16_t gap;
        uint8_t gap_log2;
        uint8_t io_score; /* the recent share of holds that did I/O, out of 255 */
    } holds;
};

/* One writer and one reader. Positions count bytes for ever, and records wrap around the end. */
struct ring {
    _Alignas(CACHE_LINE_BYTES) _Atomic uint64_t head;
    _Atomic uint64_t lost_waits, lost_wait_ns, lost_releases;
    _Alignas(CACHE_LINE_BYTES) _Atomic uint64_t tail;
    _Atomic uint8_t allocated;
};

/* A background process never says whether it is running or idle. */
enum session_state { SESSION_UNREPORTED, SESSION_IDLE, SESSION_RUNNING };

/* The top byte of PostgreSQL's wait events. */
enum wait_class {
    CLASS_NONE = 0,
    CLASS_LWLOCK = 1,
    CLASS_LOCK = 3,
    CLASS_ACTIVITY = 5,
    CLASS_CLIENT = 6,
    CLASS_EXTENSION = 7,
    CLASS_TIMEOUT = 9,
    CLASS_IO = 10
};

struct slot {
    struct ring ring;
    _Atomic uint16_t backend_type; /* in `labels` */
    _Atomic uint8_t session_state, wait_class;
    _Atomic uint64_t releasing_since_ns; /* while the record of a release is not yet in the ring */
    _Atomic uint64_t runs[FAMILY_COUNT][STRATEGY_COUNT];
    struct current_wait wait;
    struct held_locks held;
    struct lock_totals locks[NAME_LIMIT];
};

struct slot_space {
    _Alignas(LARGEST_PAGE_BYTES) struct slot slot;
    _Alignas(LARGEST_PAGE_BYTES) uint8_t ring_bytes[RING_BYTES];
};

/* Read on every lock acquisition and seldom written, so it shares no cache line. */
struct controls {
    _Alignas(CACHE_LINE_BYTES) _Atomic uint8_t in_force[NAME_LIMIT]; /* see settings.h */
    _Atomic uint64_t deadline_ns; /* when in_force must be worked out again */
    _Atomic uint32_t recording;   /* the number of the running recording, or 0 */
    _Atomic uint32_t generation;  /* when it changes, processes send their stacks again */
    _Atomic uint8_t raw_queries;
    _Atomic uint8_t is_inert;      /* no wait begins, and no statement is kept */
    _Atomic uint64_t raw_until_ns; /* the recorder renews this, so raw_queries ends with it */
};

/* What has been asked for. Each word is a packed `struct setting`, and overrides those before. */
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
    uint64_t acquire_frame;        /* LWLockAcquire, to put above the site of a hold */
    char own_attempt_refusal[128]; /* empty unless the self-check has failed */

    struct controls controls;
    struct settings settings;

    _Atomic uint64_t checkpoint_start_ns, checkpoint_end_ns; /* of the latest */

    _Atomic uint32_t slots_allocated; /* none from here on has had an owner */
    _Atomic uint64_t untracked_processes;
    _Atomic int32_t owners[SLOT_LIMIT];

    struct name_table locks;
    struct name_table labels; /* modules, backend types and structures */

    /* PostgreSQL's shared memory, by the id of each structure's name. */
    struct structure {
        uint64_t start, bytes;
        uint8_t is_hash;
    } structures[NAME_LIMIT];

    /* When each semaphore was last posted. This alone is written by one process for another. */
    _Atomic uint64_t woken_ns[SLOT_LIMIT];

    struct slot_space spaces[];
};

static inline size_t segment_bytes(uint32_t slot_count)
{
    return offsetof(struct segment, spaces) + slot_count * sizeof(struct slot_space);
}

/* Aligned as its type promises the compiler, which is more than mmap does. NULL on failure. */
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

static inline enum wait_kind lock_kind_of(const struct segment *segment, uint32_t lock)
{
    uint64_t tag = segment->locks.names[lock].tag;
    return tag < KIND_COUNT ? tag : KIND_LWLOCK;
}

static inline enum strategy_family lock_family_of(const struct segment *segment, uint32_t lock)
{
    return wait_kinds[lock_kind_of(segment, lock)].family;
}
