/*
 * Giving each of the postmaster's children a slot, from its fork to its end.
 *
 * Only the postmaster's own calls of fork give a child a slot. An extension's child is no process
 * of the server, and may end by exec or _exit, which run nothing of ours. A backend that times out
 * or is killed runs nothing of ours either, so the postmaster frees the slot of each child it
 * reaps.
 */
#include "preload/hooks/hooks.h"

#include <errno.h>

#include "preload/patch/saved_plan.h"
#include "preload/waits/hold_time.h"
#include "preload/waits/wait.h"

static pid_t (*stock_fork)(void);
static pid_t (*stock_waitpid)(pid_t pid, int *status, int options);
static pid_t postmaster;
static bool is_forking_server_process;

static void enter_process(void)
{
    process_enter();
    waits_forget();
    holds_forget();
}

/* Runs in the child of every fork, whoever called it. */
static void after_fork(void)
{
    int caller_errno = errno;
    saved_plan_close();
    if (is_forking_server_process) {
        enter_process();
    } else if (self.slot) {
        process_drop_parent_slot();
        waits_forget();
    }
    errno = caller_errno;
}

static pid_t hook_fork(void)
{
    is_forking_server_process = (pid_t)self.pid == postmaster;
    pid_t child = stock_fork();
    is_forking_server_process = false;
    return child;
}

static pid_t hook_waitpid(pid_t pid, int *status, int options)
{
    pid_t child = stock_waitpid(pid, status, options);
    /* PostgreSQL never asks for stopped children, so this one has ended. */
    if (child > 0)
        process_free_slot_of(child);
    return child;
}

const struct hook children_hooks[] = {
    {"fork", 0, hook_fork, &stock_fork, .imported = true},
    {"waitpid", 3, hook_waitpid, &stock_waitpid, .imported = true},
    {0},
};

bool children_prepare(void)
{
    return pthread_atfork(NULL, NULL, after_fork) == 0;
}

void children_start(enum role role)
{
    enter_process();
    postmaster = role == ROLE_CHILD ? 0 : (pid_t)self.pid;
}

__attribute__((destructor)) static void leave_process(void)
{
    if (self.space) {
        waits_flush();
        process_leave();
    }
}
