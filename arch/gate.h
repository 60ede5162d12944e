/*
 * Gates: the common case of the two hottest hooks, done in the stub itself.
 *
 * The library lies too far from the program for a direct jump, and the two indirect ones to a hook
 * and back cost more than the rest of it many times over. A gate notes the lock in the process's
 * list and falls through to the original code. Whenever there is more to do, it changes nothing
 * and jumps to the hook. A CPU may leave a gate out: the hook then sees every call.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum gate { GATE_NONE, GATE_ACQUIRE, GATE_RELEASE };

#define GATE_LOCK_IDS 512

/* Adding these to `top` moves it by one entry, and counts a change in the bits above. */
#define HELD_PUSH 0x101
#define HELD_POP 0xff

/* Each acquisition subtracts this: the low bits count up, and the high bits down to a sample. */
#define COUNTDOWN_SHIFT 52
#define ACQUISITION ((UINT64_C(1) << COUNTDOWN_SHIFT) - 1)

struct held_locks {
    /* Its low byte is the index of the last entry in use; 0 is none. No value is out of bounds. */
    _Atomic uint64_t top;
    uint64_t unused;
    struct held_lock {
        uint64_t address;
        uint64_t site_and_mode; /* twice the return address, plus 1 if shared */
    } entries[256];
    _Atomic uint64_t acquisitions[GATE_LOCK_IDS];
};

struct gate_state {
    struct held_locks *held;
    const _Atomic uint8_t *strategies; /* by lock id; any but the one in `passes` diverts */
    void *acquiring;                   /* the lock of the latest request */
    const void *release_site;          /* the return address of the latest release */
    uint8_t divert_release;
    uint8_t passes[GATE_LOCK_IDS];
    uint16_t lock_ids[UINT16_MAX + 1]; /* by tranche; 0 diverts */
};
