/* The instructions that lock strategies are made of, on x86-64. */
#pragma once

#include <stdatomic.h>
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

/* Adds to the word, unless it has any of the bits: then it is not written at all. */
static inline bool cpu_add_unless(_Atomic uint32_t *word, uint32_t bits, uint32_t addend,
                                  bool hinted)
{
    if (hinted)
        cpu_want_to_write(word);
    uint32_t seen = atomic_load_explicit(word, memory_order_relaxed);
    while (!(seen & bits))
        if (atomic_compare_exchange_weak(word, &seen, seen + addend))
            return true;
    return false;
}
