/* Counting LWLock acquisitions, and timing a sample of the holds. */
#pragma once

#include "preload/process.h"

extern struct hold_sample {
    const void *lock; /* NULL unless a hold is being timed */
    uint16_t id;
    uint32_t weight, file_operations;
    uint64_t start_ns;
} hold_sample;

/* How many this process has made, to tell whether a hold included I/O. */
extern uint32_t file_operations;

void hold_sample_begin(const void *lock, uint16_t id);
void hold_sample_end(void);

/* Resets the countdowns that the slot's last owner left, so that the first holds are timed. */
void holds_forget(void);

static inline void hold_begin(const void *lock, uint16_t id)
{
    uint64_t counts = PEEK(self.gate.held->acquisitions[id]);
    if (counts >= ACQUISITION)
        POKE(self.gate.held->acquisitions[id], counts - ACQUISITION);
    else
        hold_sample_begin(lock, id);
}

static inline void hold_end(const void *lock)
{
    if (lock == hold_sample.lock)
        hold_sample_end();
}

static inline bool is_held_across_io(uint16_t id)
{
    return self.slot->locks[id].holds.io_score > UINT8_MAX / 4;
}
