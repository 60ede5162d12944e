/*
 * The instructions that lock strategies are made of, on aarch64. The compiler's atomics pick LSE
 * at run time where the CPU has it, and exclusives where not.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint32_t spin_word;

#define CPU_INSTRUCTION_ALIGNMENT 4

#define CPU_HOOK_CALLER() __builtin_return_address(0)

/* `yield` does nothing on most cores. */
static inline void cpu_pause(void)
{
    __asm__ volatile("isb");
}

static inline void cpu_want_to_write(const volatile void *address)
{
    __asm__ volatile("prfm pstl1keep, [%0]" : : "r"(address));
}

#include "arch/portable_atomics.h"
