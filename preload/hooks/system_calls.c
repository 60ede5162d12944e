/*
 * The hooks on the system calls in which the server waits. PostgreSQL's wait events lie in its own
 * shared memory, which no other program can read, so each call shows the current one in the slot.
 */
#include "preload/hooks/hooks.h"
#include "preload/hooks/lwlock.h"
#include "preload/waits/hold_time.h"
#include "preload/waits/wait.h"

/* All of these take at most five arguments, each in a register, so one signature passes them on. */
typedef long system_call(long, long, long, long, long);

/* clang-format off */
#define SYSTEM_CALLS(each) \
    each(pread, true) each(preadv, true) each(pwrite, true) each(pwritev, true) \
    each(fsync, true) each(fdatasync, true) each(sync_file_range, true) each(ftruncate, true) \
    each(posix_fallocate, true) each(io_uring_wait_cqes, true) \
    each(epoll_wait, false) each(select, false) each(nanosleep, false)
/* clang-format on */

static system_call hook_epoll_wait;

/* A spin's sleep is timed here, since a compiler may inline the function that decides on it. */
#define DEFINE_HOOK(name, is_on_a_file)                                                            \
    static system_call *stock_##name;                                                              \
    static long hook_##name(long first, long second, long third, long fourth, long fifth)          \
    {                                                                                              \
        if (!is_main_thread())                                                                     \
            return stock_##name(first, second, third, fourth, fifth);                              \
        file_operations += (is_on_a_file);                                                         \
        if (hook_##name == hook_epoll_wait)                                                        \
            lwlock_check_released();                                                               \
        uint8_t outer = wait_class_show((is_on_a_file) ? CLASS_NONE : CLASS_TIMEOUT);              \
        bool is_spin_sleep = !(is_on_a_file) && wait_now.state == WAIT_OPEN;                       \
        if (is_spin_sleep)                                                                         \
            wait_before_sleep();                                                                   \
        long result = stock_##name(first, second, third, fourth, fifth);                           \
        if (is_spin_sleep)                                                                         \
            wait_after_sleep();                                                                    \
        POKE(self.slot->wait_class, outer);                                                        \
        return result;                                                                             \
    }
SYSTEM_CALLS(DEFINE_HOOK)

#define LIST_HOOK(name, is_on_a_file)                                                              \
    {#name, 5, hook_##name, &stock_##name, .imported = true, .optional = true},
const struct hook system_call_hooks[] = {SYSTEM_CALLS(LIST_HOOK){0}};
