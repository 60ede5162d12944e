/* Diverting a function at its entry. Each CPU's folder implements this, and supplies cpu.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/gate.h"

#define PATCH_STUB_BYTES 256
#define PATCH_MAX_BYTES 16

struct machine_function {
    uint8_t *address;
    const uint8_t *code; /* its bytes as the file has them */
    size_t size;
    int argument_count;
};

struct diversion {
    void *hook;
    enum gate gate;
    struct gate_state *state;
};

struct entry_patch {
    size_t offset; /* where in the function the bytes go */
    size_t length;
    uint8_t bytes[PATCH_MAX_BYTES];
    size_t moved;   /* how much of the function the stub repeats */
    void *original; /* behaves as the function did */
};

/* How far from a function its stub may lie. */
extern const size_t patch_reach_bytes;

/* What the pages of a program with these GNU properties have, beyond read and execute. */
int patch_code_protection(const void *properties, size_t bytes);

/* Planning needs the decoder open. A `const char *` result is NULL, or the reason for failing. */
const char *patch_decoder_open(void);
void patch_decoder_close(void);

/* Fills the stub and plans the patch. The function itself is not touched. */
const char *patch_plan(const struct machine_function *function, struct diversion diversion,
                       uint8_t *stub, struct entry_patch *patch);

/* Points a stub that was copied from another process at this one's hook. Needs no decoder. */
void patch_set_hook(uint8_t *stub, struct diversion diversion);

/* Whether the function calls or jumps to an address in [first, end). */
bool patch_function_reaches(const struct machine_function *function, const uint8_t *first,
                            const uint8_t *end);
