#include "common/child.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fail.h"

#define STATUS_OF_SIGNAL 128

static sigset_t original_mask;

void child_prepare(struct child *child)
{
    sigset_t watched, blocked;
    struct sigaction hangup;
    sigemptyset(&watched);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGUSR1);
    signal(SIGCHLD, SIG_DFL);
    /* Under nohup, a hang-up must go on meaning nothing. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&watched, SIGHUP);
    blocked = watched;
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, &original_mask);
    *child = (struct child){.signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)};
}

bool child_check(char **command, GError **error)
{
    g_autofree char *path = g_find_program_in_path(command[0]);
    return path || fail(error, "cannot run %s: there is no such program" HINT "give its full path",
                        command[0]);
}

bool child_start(struct child *child, char **command, GError **error)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &original_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int cause = posix_spawnp(&child->pid, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    if (cause)
        child->pid = 0;
    return !cause || fail(error, "cannot run %s: %s", command[0], g_strerror(cause));
}

void child_notice(struct child *child)
{
    struct signalfd_siginfo signal;
    while (read(child->signals, &signal, sizeof signal) == sizeof signal) {
        child->prodded |= signal.ssi_signo == SIGUSR1;
        if (signal.ssi_signo == SIGCHLD || signal.ssi_signo == SIGUSR1)
            continue;
        child->interrupted = true;
        /* The terminal has signalled the whole job. */
        if (child->pid && signal.ssi_code != SI_KERNEL)
            kill(child->pid, (int)signal.ssi_signo);
    }
    int status;
    if (child->pid && waitpid(child->pid, &status, WNOHANG) == child->pid) {
        child->pid = 0;
        child->exit_status =
            WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_OF_SIGNAL + WTERMSIG(status);
    }
}

void child_await(struct child *child)
{
    for (child_notice(child); child->pid; child_notice(child))
        poll(&(struct pollfd){child->signals, POLLIN, 0}, 1, -1);
}
