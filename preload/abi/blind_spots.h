/* What cannot be seen in some server. The values stand in segments and traces, and never change. */
#pragma once

enum blind_spot {
    /* The compiler has copied a function into its callers, which then bypass its hook. */
    BLIND_HEADER_SPINS = 1,
    BLIND_SPINLOCKS = 2,
    BLIND_LWLOCK_WAITS = 4,
    BLIND_LWLOCK_HOLDS = 8,

    BLIND_UNKNOWN_VERSION = 16,
    BLIND_FULL_NAME_TABLE = 32,
    BLIND_THREADS = 64, /* an extension's thread has waited for a lock */

    /* The tool adds this one: the segment has room for eight bits. */
    BLIND_OLDER_LIBRARY = 256,
};

/* After an unseen acquisition, the list of held locks is as wrong as after an unseen release. */
#define BLIND_LWLOCKS (BLIND_LWLOCK_WAITS | BLIND_LWLOCK_HOLDS)
