/*
 * Gates: the common case of the two hottest hooks, done in the stub itself.
 *
 * The library lies too far from the program for a direct jump, and the two indirect ones to a hook
 * and back cost more than all that the hook does. A gate notes the lock in the process's
 * list and falls through to the original code. Whenever there is more to do, it changes nothing
 * and jumps to the hook. A CPU may leave a gate out: the hook then sees every call.
 */
#pragma once

#include "preload/abi/slot.h"

enum gate { GATE_NONE, GATE_ACQUIRE, GATE_RELEASE };

/* Private to each process. To divert a call is to send it to the hook. */
struct gate_state {
    struct held_locks *held;
    const _Atomic uint8_t *strategies; /* by lock id; diverts unless equal to `passes` */
    void *acquiring;                   /* the lock of the latest request */
    const void *release_site;          /* the return address of the latest release */
    uint8_t divert_release;
    uint8_t passes[NAME_LIMIT];
    uint16_t lock_ids[UINT16_MAX + 1]; /* by tranche; 0 diverts */
};
