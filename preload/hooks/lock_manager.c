/* Noting which heavyweight lock a process is taking, to name it in a wait for LockManager. */
#include "preload/hooks/hooks.h"
#include "preload/patch/executable.h"

/* The heavyweight lock that was last asked for or given up, and the functions that do so. */
static struct lock_tag last_tag;
static struct {
    void *start;
    size_t bytes;
} lock_functions[2];

/* PostgreSQL 18 has the seventh argument. Before, passing it on does no harm. */
static int (*stock_lock_acquire)(const struct lock_tag *, long, long, long, long, long, long);
static bool (*stock_lock_release)(const struct lock_tag *, long, long);

static int hook_lock_acquire(const struct lock_tag *tag, long mode, long is_session, long no_wait,
                             long report_memory, long local_lock, long log_failure)
{
    last_tag = *tag;
    return stock_lock_acquire(tag, mode, is_session, no_wait, report_memory, local_lock,
                              log_failure);
}

static bool hook_lock_release(const struct lock_tag *tag, long mode, long is_session)
{
    last_tag = *tag;
    return stock_lock_release(tag, mode, is_session);
}

const struct hook lock_manager_hooks[] = {
    {"LockAcquireExtended", 7, hook_lock_acquire, &stock_lock_acquire,
     .address = &lock_functions[0].start, .needs_known_version = true},
    {"LockRelease", 3, hook_lock_release, &stock_lock_release, .address = &lock_functions[1].start,
     .needs_known_version = true},
    {0},
};

void lock_manager_start(void)
{
    for (size_t i = 0; i < sizeof lock_functions / sizeof *lock_functions; i++)
        lock_functions[i].bytes = executable_function_bytes(lock_functions[i].start);
}

const struct lock_tag *lock_manager_tag(const void *site)
{
    for (size_t i = 0; i < sizeof lock_functions / sizeof *lock_functions; i++)
        if ((uintptr_t)site - (uintptr_t)lock_functions[i].start < lock_functions[i].bytes)
            return &last_tag;
    return NULL;
}
