/* The instructions that lock strategies are made of, on x86-64. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef uint8_t spin_word;

static inline void cpu_pause(void)
{
    __asm__ volatile("pause");
}

/* CPUs without the instruction treat it as a no-op. */
static inline void cpu_want_to_write(const volatile void *address)
{
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
}

static inline bool cpu_spin_try(volatile spin_word *word, bool hinted)
{
    if (hinted)
        cpu_want_to_write(word);
    return __atomic_exchange_n(word, 1, __ATOMIC_ACQUIRE) == 0;
}
