/* What cannot be seen in some server. The values stand in segments and traces, and never change. */
#pragma once

enum blind_spot {
    /* The compiler has copied a function into its callers, which then pass its hook by. */
    BLIND_HEADER_SPINS = 1,
    BLIND_SPINLOCKS = 2,
    BLIND_LWLOCK_WAITS = 4,
    BLIND_LWLOCK_HOLDS = 8,

    BLIND_UNKNOWN_VERSION = 16,
};

/* After an unseen acquisition, the list of held locks is as wrong as after an unseen release. */
#define BLIND_LWLOCKS (BLIND_LWLOCK_WAITS | BLIND_LWLOCK_HOLDS)
