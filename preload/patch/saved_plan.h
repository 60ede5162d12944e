/*
 * What a postmaster that we are attached to has worked out, left for its running children in a file
 * that nobody can change. They have its addresses. To load the decoder and plan again would double
 * their pause, and a child without a PGPROC must not try the self-check's locks.
 */
#pragma once

#include "arch/patch.h"
#include "preload/strategies/own_attempt.h"

#define EDIT_LIMIT 48

extern struct handover {
    uint64_t library; /* its fingerprint */
    struct held_lwlocks held_lwlocks;
    uint32_t exclusive_bit;
    uint8_t *stubs;
    struct entry {
        const void *function;
        struct entry_patch patch;
        uint8_t stub[PATCH_STUB_BYTES];
    } entries[EDIT_LIMIT];
} handover;

/* Where this library is loaded. */
extern const char library_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

/* These return NULL, or the reason why not. */
const char *handover_leave(void);
const char *handover_inherit(void);

/* For a process that was forked with its hooks in place. */
void handover_forget(void);
