/* For the CPUs whose hint is an instruction of its own. Included by their cpu.h. */
#pragma once

/* Acquires, as PostgreSQL's own test-and-set does. */
static inline bool cpu_spin_try(volatile spin_word *word, bool hinted)
{
    if (hinted)
        cpu_want_to_write(word);
    return __atomic_exchange_n(word, 1, __ATOMIC_ACQUIRE) == 0;
}

/*
 * Adds to the word, unless it has any of the bits: then it is not written, and nothing is ordered.
 * Success is sequentially consistent, like the exchange in PostgreSQL's own attempt.
 */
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
