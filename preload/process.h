/* This process's place in the segment, from its fork to its exit. */
#pragma once

#include "preload/settings.h"

#pragma GCC visibility push(hidden)

extern struct process {
    /* Without a slot, these two point to private stand-ins, so that no hook needs to check. */
    struct slot *slot;
    struct controls *controls;
    struct slot_space *space; /* NULL without a slot */
    struct segment *segment;
    uint32_t pid;
    struct gate_state gate;
} self;

/* Returns NULL, or the reason why there is no segment. Sets self.segment. */
const char *segment_create(void);

/* The same for a child of a postmaster that has made the segment since their fork. */
const char *segment_join(void);

/* Takes a slot for this process, giving up any that it inherited. Async-signal-safe. */
void process_enter(void);
void process_leave(void);

/* Killed processes cannot give their slots back. */
void process_free_dead_slots(void);

/* Called wherever the time is at hand, so that a setting ends without anybody's help. */
static inline void process_check_deadline(uint64_t now)
{
    if (now >= PEEK(self.controls->deadline_ns))
        settings_resolve(self.segment);
}

static inline bool hooks_are_inert(void)
{
    return PEEK(self.controls->is_inert);
}

static inline void note_blind_spots(uint8_t spots)
{
    if (spots & ~PEEK(self.segment->blind_spots))
        atomic_fetch_or(&self.segment->blind_spots, spots);
}

/* Acquires, so that whoever sees a new recording also sees its generation and its emptied ring. */
static inline uint32_t recording_in_force(void)
{
    return atomic_load_explicit(&self.controls->recording, memory_order_acquire);
}

static inline enum strategy strategy_in_force(enum lock_kind kind, uint16_t lock)
{
    return strategy_checked(kind, PEEK(self.controls->in_force[lock]));
}

#pragma GCC visibility pop
