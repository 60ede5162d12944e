/* The instructions that lock strategies are made of, on POWER. The hint is lwarx's EH bit. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint32_t spin_word;

#define CPU_INSTRUCTION_ALIGNMENT 4

/* A hook is called by the thunk in patch.c. The back chain makes the next frame safe to read. */
#pragma GCC diagnostic ignored "-Wframe-address"
#define CPU_HOOK_CALLER() __builtin_return_address(1)

/*
 * Every frame here has a back chain, with or without frame pointers. libunwind is slower, and can
 * crash at the signal frame that lies under each process which a postmaster before 16 has forked
 * from a handler.
 */
#define CPU_BACKTRACE follow_back_chain
static inline int follow_back_chain(void **return_addresses, int limit)
{
    struct frame {
        const struct frame *caller;
        uint64_t condition_register;
        void *return_address;
    };
    int count = 0;
    for (const struct frame *frame = __builtin_frame_address(0);
         count < limit && frame->caller > frame && frame->caller->caller; frame = frame->caller)
        return_addresses[count++] = frame->caller->return_address;
    return count;
}

/* Low thread priority for a moment, and back to normal. */
static inline void cpu_pause(void)
{
    __asm__ volatile("or 1,1,1\n"
                     "or 2,2,2");
}

/* Ends with cr0 "equal" only if it has stored. A branch on the store, then isync, acquires. */
#define ADD_UNLESS(hint)                                                                           \
    __asm__ volatile("1: lwarx %[seen],0,%[word]," #hint "\n"                                      \
                     "   and. %[sum],%[seen],%[bits]\n"                                            \
                     "   bne 2f\n"                                                                 \
                     "   add %[sum],%[seen],%[addend]\n"                                           \
                     "   stwcx. %[sum],0,%[word]\n"                                                \
                     "   bne- 1b\n"                                                                \
                     "   isync\n"                                                                  \
                     "2:"                                                                          \
                     : [seen] "=&r"(seen), [sum] "=&r"(sum)                                        \
                     : [word] "r"(word), [bits] "r"((uint64_t)bits), [addend] "r"(addend)          \
                     : "cr0", "memory")

static inline bool reserve_and_add(volatile void *word, uint32_t bits, uint32_t addend, bool hinted)
{
    uint64_t seen, sum;
    if (hinted)
        ADD_UNLESS(1);
    else
        ADD_UNLESS(0);
    return !(seen & bits);
}

static inline bool cpu_spin_try(volatile spin_word *word, bool hinted)
{
    return reserve_and_add(word, UINT32_MAX, 1, hinted);
}

/*
 * Adds to the word, unless it has any of the bits: then it is not written. One loop, where stock
 * nests two. The sync is stock's too: PostgreSQL counts on an acquisition to be a full barrier.
 */
static inline bool cpu_add_unless(_Atomic uint32_t *word, uint32_t bits, uint32_t addend,
                                  bool hinted)
{
    __asm__ volatile("sync" : : : "memory");
    return reserve_and_add(word, bits, addend, hinted);
}
