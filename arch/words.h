/* What the CPUs with 32-bit instructions share. Their patch.c supplies branch_target. */
#pragma once

#include <string.h>

#include "arch/patch.h"

#define WORD_BYTES sizeof(uint32_t)

/* Where the instruction at this address branches or calls to directly, or 0. */
uintptr_t branch_target(uint32_t word, uintptr_t address);

/* 0, which is no valid instruction, beyond the function's end. */
static inline uint32_t word_at(const struct machine_function *function, size_t offset)
{
    uint32_t word = 0;
    if (offset + WORD_BYTES <= function->size)
        memcpy(&word, function->code + offset, WORD_BYTES);
    return word;
}

static inline uint32_t bits_of(uint32_t word, int lowest, int count)
{
    return word >> lowest & ((UINT32_C(1) << count) - 1);
}

static inline int64_t signed_bits_of(uint32_t word, int lowest, int count)
{
    return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

static inline bool fits_signed(int64_t value, int bits)
{
    return value >= -(INT64_C(1) << (bits - 1)) && value < INT64_C(1) << (bits - 1);
}

/* False for 0, which stands for an instruction that could not be made. */
static inline bool emit(uint32_t **out, uint32_t word)
{
    *(*out)++ = word;
    return word != 0;
}

/* Plans the one branch that diverts the function, or says why the function cannot have it. */
const char *plan_branch(const struct machine_function *function, size_t offset, uint32_t branch,
                        struct entry_patch *patch);
