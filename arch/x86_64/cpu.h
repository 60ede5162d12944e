/* The instructions that lock strategies are made of, on x86-64. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint8_t spin_word;

#define CPU_INSTRUCTION_ALIGNMENT 1

#define CPU_HOOK_CALLER() __builtin_return_address(0)

static inline void cpu_pause(void)
{
    __asm__ volatile("pause");
}

/* CPUs without the instruction treat it as a no-op. */
static inline void cpu_want_to_write(const volatile void *address)
{
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
}

#include "arch/portable_atomics.h"
