/* The kinds of wait, and the classes of active time. A new one of either is a row here. */
#pragma once

#include <stdbool.h>

#include "preload/abi/strategies.h"

/*
 * What an active process can be doing: the name, the field in traces and JSON, and the words in
 * `top` and in a report. CPU includes waiting for a CPU.
 */
#define FOR_EACH_ACTIVITY_CLASS(ROW)                                                               \
    ROW(CPU, cpu_ns, "CPU", "CPU")                                                                 \
    ROW(LWLOCK, lwlock_ns, "LWLock", "LWLocks")                                                    \
    ROW(SPINLOCK, spinlock_ns, "spinlock", "spinlocks")                                            \
    ROW(LOCK, lock_ns, "heavyweight", "heavyweight locks")                                         \
    ROW(IO, io_ns, "I/O", "I/O")                                                                   \
    ROW(OTHER, other_ns, "other", "other waits")

#define ACTIVITY_NUMBER(name, ...) ACTIVITY_##name,
enum activity_class { FOR_EACH_ACTIVITY_CLASS(ACTIVITY_NUMBER) ACTIVITY_CLASSES };

#define ACTIVITY_NAMES(name, field, label, words) {#field, label, words},
static const struct {
    const char *field, *label, *words;
} activity_classes[ACTIVITY_CLASSES] = {FOR_EACH_ACTIVITY_CLASS(ACTIVITY_NAMES)};

/* Segments and traces hold the numbers of these two, so add only at the end. */
enum wait_kind { KIND_LWLOCK, KIND_SPINLOCK, KIND_COUNT };

/* PostgreSQL's LWLockMode. UNTIL_FREE is LWLockWaitForVar, which does not take the lock. */
enum lock_mode { MODE_EXCLUSIVE, MODE_SHARED, MODE_UNTIL_FREE };

static const struct wait_kind_info {
    const char *key;  /* as `--by kind` and JSON give it */
    const char *noun; /* in a sentence */
    enum activity_class activity;
    enum strategy_family family; /* whose strategies govern it, or NO_FAMILY */
    bool has_modes;
    bool has_holders; /* that the library can see */
    bool spins;       /* so it has no queue, and PostgreSQL gives up with a PANIC if it is stuck */
} wait_kinds[KIND_COUNT] = {
    [KIND_LWLOCK] = {"lwlock", "LWLock", ACTIVITY_LWLOCK, FAMILY_LWLOCK, .has_modes = true,
                     .has_holders = true},
    [KIND_SPINLOCK] = {"spinlock", "spinlock", ACTIVITY_SPINLOCK, FAMILY_SPINLOCK, .spins = true},
};

/* A number from the segment may be anything. */
static inline enum lock_mode mode_checked(unsigned number)
{
    return number <= MODE_UNTIL_FREE ? number : MODE_EXCLUSIVE;
}
