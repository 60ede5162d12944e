/*
 * At an attach, the postmaster saves its plan of patches in a sealed file, and its running children
 * apply that: their addresses are the same. To load the decoder and plan again would double their
 * pause, and a child without a PGPROC must not take the self-check's locks.
 */
#pragma once

#include "arch/patch.h"
#include "preload/strategies/own_attempt.h"

#define EDIT_LIMIT 48

extern struct saved_plan {
    uint64_t library; /* the fingerprint of the postmaster's copy */
    struct held_lwlocks held_lwlocks;
    uint32_t exclusive_bit;
    uint8_t *stubs;
    struct entry {
        const void *function;
        struct entry_patch patch;
        uint8_t stub[PATCH_STUB_BYTES];
    } entries[EDIT_LIMIT]; /* by the index of the edit */
} saved_plan;

/* Where this library is loaded. */
extern const char library_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

/* These return NULL, or the reason why not. */
const char *saved_plan_write(void);
const char *saved_plan_read(void);

/* For a process that has no use for the file, such as one forked with its hooks in place. */
void saved_plan_close(void);
