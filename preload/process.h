/* This process's place in the segment, from its fork to its exit. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "arch/gate.h"
#include "preload/abi/settings.h"

extern struct process {
    /* Without a slot, these two point to private dummies, so that no hook needs to check. */
    struct slot *slot;
    struct controls *controls;
    struct slot_space *space; /* NULL without a slot */
    struct segment *segment;
    int segment_file;
    uint32_t pid;
    pthread_t main_thread;
    struct gate_state gate;
} self;

/*
 * Each step of start-up returns NULL, or the reason why it failed. This formats such a reason.
 * The text lasts until the next call, and must not be an argument of it.
 */
const char *reason(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Create a file with no path, and open one that the parent has. Both return -1 on failure. */
int memfd_make(const char *name);
int memfd_of_parent(const char *name, int access);

/* Returns NULL, or the reason why there is no segment. Sets self.segment. */
const char *segment_create(void);

/* The same for a child of a postmaster that has made the segment since their fork. */
const char *segment_join(void);

/* In a new child, which must not write to its parent's slot. All four are async-signal-safe. */
void process_drop_parent_slot(void);

/* Takes a slot for this process, and gives it back. */
void process_enter(void);
void process_leave(void);

/* For a process that has ended without giving its slot back. */
void process_free_slot_of(pid_t pid);

/* Called wherever the clock has been read, so that a timed setting ends without the tool. */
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

/* A slot and a ring have one writer, so the threads that an extension starts always run stock. */
static inline bool is_main_thread(void)
{
    return pthread_equal(pthread_self(), self.main_thread);
}

/* Whether a hook that finds a lock busy may account for the wait. Notes a thread's as unseen. */
static inline bool can_follow_wait(void)
{
    if (hooks_are_inert())
        return false;
    if (is_main_thread())
        return true;
    note_blind_spots(BLIND_THREADS);
    return false;
}

/* Acquires, so that whoever sees a new recording also sees its generation and its emptied ring. */
static inline uint32_t recording_in_force(void)
{
    return atomic_load_explicit(&self.controls->recording, memory_order_acquire);
}

static inline bool raw_queries_are_wanted(void)
{
    return PEEK(self.controls->raw_queries) && now_ns() < PEEK(self.controls->raw_until_ns);
}

static inline enum strategy strategy_in_force(enum strategy_family family, uint16_t lock)
{
    return strategy_checked(family, PEEK(self.controls->in_force[lock]));
}
