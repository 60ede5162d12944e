/* A process's slot: its present wait, the LWLocks that it holds, its totals and its ring. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "preload/abi/wait_kinds.h"
#include "preload/abi/wait_types.h"

#define NAME_LIMIT 512 /* of each name table, and so of lock ids */
#define RING_BYTES ((size_t)256 << 10)
#define LARGEST_PAGE_BYTES 65536
#define CACHE_LINE_BYTES 128

/* Relaxed access, for words that order nothing else. */
#define PEEK(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define POKE(word, value) atomic_store_explicit(&(word), (value), memory_order_relaxed)
/* For a counter with one writer, which needs no locked instruction. */
#define BUMP(word, amount) POKE(word, PEEK(word) + (amount))

enum wait_state {
    WAIT_NONE,
    WAIT_OPEN,
    /*
     * Often the hooks see each sleep or delay of a wait, but not its end, which follows the last
     * one within nanoseconds. So the wait is parked after each. Another sleep resumes it; otherwise
     * the next wait or LWLock release finishes it, with the time at which it was parked.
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

/* Adding these to `top` moves it by one entry, and counts a change in the bits above. */
#define HELD_PUSH 0x101
#define HELD_POP 0xff

/*
 * Each acquisition subtracts ACQUISITION from its lock's word. So the low bits count acquisitions,
 * and the high bits count down to the next one whose hold is timed.
 */
#define COUNTDOWN_SHIFT 52
#define ACQUISITION ((UINT64_C(1) << COUNTDOWN_SHIFT) - 1)

/* The LWLocks that a process holds. The last one may still be waited for. */
struct held_locks {
    /* Its low byte is the index of the last entry in use; 0 is none. No value is out of bounds. */
    _Atomic uint64_t top;
    uint64_t unused;
    struct held_lock {
        uint64_t address;
        uint64_t site_and_mode; /* twice the return address, plus 1 if shared */
    } entries[256];
    _Atomic uint64_t acquisitions[NAME_LIMIT];
};

static inline void held_locks_publish(struct held_locks *held, uint64_t top)
{
    atomic_store_explicit(&held->top, top, memory_order_release);
    /* A reader that sees a later change of an entry must also see this change of `top`. */
    atomic_thread_fence(memory_order_release);
}

static inline void held_locks_clear(struct held_locks *held)
{
    held_locks_publish(held, (PEEK(held->top) | UINT8_MAX) + 1);
}

struct lock_totals {
    _Atomic uint64_t waits, wait_ns;

    /* Short waits since the last sample. Valid only for this recording and this pid. */
    struct unsampled {
        uint32_t recording, pid;
        uint32_t count, wait_ns;
        uint32_t budget_ns, period_ns;
        uint8_t mode, strategy;
    } unsampled;

    /* The mean hold time is weighted_ns / weight. */
    struct hold_totals {
        _Atomic uint64_t weighted_ns, weight;
        uint64_t sampled_at_ns;
        uint32_t pid;
        uint16_t gap;
        uint8_t gap_log2;
        uint8_t io_score; /* the recent share of holds that did I/O, out of 255 */
    } holds;
};

/* One writer and one reader. Positions count all bytes ever written; records wrap around. */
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
    _Atomic uint16_t backend_type; /* in the segment's `labels` */
    _Atomic uint8_t session_state, wait_class;
    _Atomic uint64_t releasing_since_ns; /* 0 unless a release has yet to reach the ring */
    _Atomic uint64_t runs[FAMILY_COUNT][STRATEGY_COUNT];
    struct current_wait wait;
    struct held_locks held;
    struct lock_totals locks[NAME_LIMIT];
};

struct slot_space {
    _Alignas(LARGEST_PAGE_BYTES) struct slot slot;
    _Alignas(LARGEST_PAGE_BYTES) uint8_t ring_bytes[RING_BYTES];
};
