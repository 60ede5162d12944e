/*
 * Keeping the slot's list of held LWLocks, which others may read at any time. The gates do the same
 * for the calls that do not reach a hook. A lock enters the list when it is requested, so the last
 * entry may be one that the process is still waiting for.
 */
#pragma once

#include "preload/process.h"

static inline struct held_lock *held_entry(uint64_t top)
{
    return &self.gate.held->entries[(uint8_t)top];
}

static inline uint64_t held_top(void)
{
    return PEEK(self.gate.held->top);
}

static inline void held_push(void *lock, enum lock_mode mode, const void *site)
{
    uint64_t top = held_top() + HELD_PUSH;
    self.gate.acquiring = lock;
    *held_entry(top) =
        (struct held_lock){(uintptr_t)lock, (uintptr_t)site * 2 + (mode == MODE_SHARED)};
    held_locks_publish(self.gate.held, top);
}

static inline void held_clear(void)
{
    self.gate.acquiring = NULL;
    held_locks_clear(self.gate.held);
}

/* Leaves the removed entry just above the top, as the gate does. False if it is not listed. */
static inline bool held_remove(const void *lock)
{
    uint64_t top = held_top();
    uint8_t count = top, place = count;
    while (place && held_entry(place)->address != (uintptr_t)lock)
        place--;
    if (!place)
        return false;
    if (place != count) {
        /* The list reads as empty while its entries move. */
        held_clear();
        struct held_lock removed = *held_entry(place);
        for (; place < count; place++)
            *held_entry(place) = *held_entry(place + 1);
        *held_entry(count) = removed;
        top = held_top() + count;
    }
    held_locks_publish(self.gate.held, top + HELD_POP);
    return true;
}
