/*
 * Signals and child processes, for every program outside the server.
 *
 * A caught signal is blocked and read from a descriptor. So no handler runs, no system call is cut
 * short, and a signal that arrives just before a wait still ends that wait.
 *
 * A helper that may outlive its parent must always exit with 0. An orphan is adopted by PID 1,
 * which in a container is often the postmaster, and a postmaster restarts the cluster when a child
 * that it does not know fails.
 */
#pragma once

#include <poll.h>
#include <signal.h>
#include <sys/types.h>
#include <sys/wait.h>

#include "common/units.h"

#define NO_TIME_LIMIT UINT64_MAX

/* From here on SIGINT, SIGTERM and SIGHUP are noted as an interrupt, and no longer end us. */
void interrupt_catch(void);
bool interrupt_received(void);

/* Returns false, at once, after an interrupt. Any other caught signal also ends the sleep. */
bool interrupt_sleep(uint64_t ns);

void signal_catch(int number);

/* Whether the signal has arrived since the last call. */
bool signal_take(int number);

/* Like poll, but also returns when a caught signal arrives. interrupt_catch includes SIGCHLD. */
void signals_poll(struct pollfd *sources, size_t count, uint64_t limit_ns);

/* Time in which we were suspended, as by Ctrl-Z, does not count. Check it at least once a tick. */
struct time_limit {
    uint64_t left_ns, checked_ns;
};
#define TIME_LIMIT_TICK_NS NS_PER_S
bool time_limit_expired(struct time_limit *limit);

struct child {
    pid_t pid;        /* 0 unless it is running */
    int status;       /* from waitpid, once it has ended */
    bool leads_group; /* the rest of its process group is killed when it ends */
};

/*
 * Returns as fork does. In the child, signals that we had caught stay blocked. Given a name, the
 * child takes it and starts a session, so that neither the terminal nor `pkill pg_lockscope`
 * reaches it.
 */
pid_t child_fork(struct child *child, const char *session_name, GError **error);

/* Reaps the child if it has ended. */
bool child_is_running(struct child *child);

/* Returns whether it ended in time. A stopped child is resumed, unless it is the user's command. */
bool child_await(struct child *child, uint64_t limit_ns);

/* Sends the signal, and SIGKILL after the limit. Returns false if SIGKILL was needed. */
bool child_end(struct child *child, int signal, uint64_t limit_ns);
void child_kill(struct child *child);

/* Fails unless the user's command names a program that can be run. */
bool command_check(char **command, GError **error);

/* Runs the user's command, with the signal mask that we began with. Interrupts are passed on. */
bool command_start(struct child *child, char **command, GError **error);

/* These set up the calling process, which is a new child. */

/* Moves these to FIRST_KEPT_FD and up, closes all others, and points 0 to 2 at /dev/null. */
#define FIRST_KEPT_FD 3
void process_keep_descriptors(int *descriptors, int count);

/* Gives up root's rights for good. */
bool process_become_user(uid_t uid, gid_t gid);

/* Unblocks all signals, and asks for this one when the parent dies. Change the user first. */
void process_prepare_exec(int end_signal);

/* Exits with 0 on an interrupt, or after this long. */
void process_exit_within(unsigned seconds);
