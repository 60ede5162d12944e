#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fail.h"

#define AWAIT_POLL_NS (100 * NS_PER_MS)
#define REAP_POLL_US 100
#define REAP_LIMIT_NS (5 * NS_PER_S)

static struct signals {
    int descriptor;
    sigset_t caught, received, original_mask;
    bool is_interrupted;
    bool any_since_poll;
    const struct child *command;
} signals = {.descriptor = -1};

void signal_catch(int number)
{
    sigaddset(&signals.caught, number);
    sigprocmask(SIG_BLOCK, &signals.caught, signals.descriptor < 0 ? &signals.original_mask : NULL);
    signals.descriptor = signalfd(signals.descriptor, &signals.caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

void interrupt_catch(void)
{
    signal(SIGCHLD, SIG_DFL);
    signal_catch(SIGCHLD);
    signal_catch(SIGINT);
    signal_catch(SIGTERM);
    /* Under nohup, SIGHUP must stay ignored. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        signal_catch(SIGHUP);
}

static void read_signals(void)
{
    for (struct signalfd_siginfo info; read(signals.descriptor, &info, sizeof info) > 0;) {
        int number = (int)info.ssi_signo;
        sigaddset(&signals.received, number);
        signals.any_since_poll = true;
        if (number != SIGINT && number != SIGTERM && number != SIGHUP)
            continue;
        signals.is_interrupted = true;
        /* A signal from the terminal has reached the command already. */
        if (signals.command && signals.command->pid && info.ssi_code != SI_KERNEL)
            kill(signals.command->pid, number);
    }
}

bool signal_take(int number)
{
    read_signals();
    bool has_arrived = sigismember(&signals.received, number);
    sigdelset(&signals.received, number);
    return has_arrived;
}

bool interrupt_received(void)
{
    read_signals();
    return signals.is_interrupted;
}

void signals_poll(struct pollfd *sources, size_t count, uint64_t limit_ns)
{
    struct pollfd all[count + 1];
    for (size_t i = 0; i < count; i++)
        all[i] = (struct pollfd){sources[i].fd, sources[i].events, 0};
    all[count] = (struct pollfd){signals.descriptor, POLLIN, 0};
    /* The caller may not have seen a signal that one of its later checks has read. */
    uint64_t ns = signals.any_since_poll ? 0 : limit_ns;
    ppoll(all, count + 1, &(struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)}, NULL);
    for (size_t i = 0; i < count; i++)
        sources[i].revents = all[i].revents;
    read_signals();
    signals.any_since_poll = false;
}

bool interrupt_sleep(uint64_t ns)
{
    if (!signals.is_interrupted)
        signals_poll(NULL, 0, ns);
    return !signals.is_interrupted;
}

bool time_limit_expired(struct time_limit *limit)
{
    uint64_t now = now_ns(), passed_ns = MIN(now - limit->checked_ns, TIME_LIMIT_TICK_NS);
    limit->left_ns -= MIN(limit->left_ns, passed_ns);
    limit->checked_ns = now;
    return limit->left_ns == 0;
}

pid_t child_fork(struct child *child, const char *session_name, GError **error)
{
    /* If we had inherited SIG_IGN, the kernel would discard the child's status. */
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    *child = (struct child){.pid = MAX(pid, 0), .leads_group = session_name};
    if (pid < 0)
        fail(error, "cannot start a process: %s", g_strerror(errno));
    if (pid != 0)
        return pid;
    close(signals.descriptor);
    signals = (struct signals){.descriptor = -1};
    if (session_name) {
        setsid();
        prctl(PR_SET_NAME, session_name);
    }
    return 0;
}

void child_kill(struct child *child)
{
    pid_t pid = child->pid;
    if (!pid)
        return;
    /* Before it is reaped, since until then no other process or group can take its number. */
    kill(pid, SIGKILL);
    if (child->leads_group)
        kill(-pid, SIGKILL);
    child->pid = 0;
    child->status = W_EXITCODE(0, SIGKILL);
    /* Even SIGKILL does not end a process that is blocked in the kernel. */
    uint64_t deadline_ns = now_ns() + REAP_LIMIT_NS;
    while (waitpid(pid, &child->status, WNOHANG) == 0 && now_ns() < deadline_ns)
        g_usleep(REAP_POLL_US);
    while (child->leads_group && waitpid(-pid, NULL, WNOHANG) >= 0 && now_ns() < deadline_ns)
        g_usleep(REAP_POLL_US);
}

bool child_is_running(struct child *child)
{
    siginfo_t ended = {0};
    if (child->pid && waitid(P_PID, child->pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        ended.si_pid)
        child_kill(child);
    return child->pid;
}

bool child_await(struct child *child, uint64_t limit_ns)
{
    for (struct time_limit limit = {limit_ns, now_ns()}; child_is_running(child);) {
        if (child != signals.command)
            kill(child->pid, SIGCONT);
        if (time_limit_expired(&limit))
            return false;
        signals_poll(NULL, 0, MIN(limit.left_ns, AWAIT_POLL_NS));
    }
    return true;
}

bool child_end(struct child *child, int signal, uint64_t limit_ns)
{
    if (child->pid)
        kill(child->leads_group ? -child->pid : child->pid, signal);
    bool has_ended = child_await(child, limit_ns);
    child_kill(child);
    return has_ended;
}

bool command_check(char **command, GError **error)
{
    g_autofree char *path = g_find_program_in_path(command[0]);
    return path || fail(error, "cannot run %s: there is no such program" HINT "give its full path",
                        command[0]);
}

bool command_start(struct child *child, char **command, GError **error)
{
    pid_t pid;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &signals.original_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int cause = posix_spawnp(&pid, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    *child = (struct child){.pid = cause ? 0 : pid};
    signals.command = child;
    return !cause || fail(error, "cannot run %s: %s", command[0], g_strerror(cause));
}

void process_keep_descriptors(int *descriptors, int count)
{
    int end = FIRST_KEPT_FD + count;
    for (int i = 0; i < count; i++)
        descriptors[i] = fcntl(descriptors[i], F_DUPFD, end);
    for (int i = 0; i < count; i++)
        dup3(descriptors[i], FIRST_KEPT_FD + i, O_CLOEXEC);
    closefrom(end);
    int nothing = open("/dev/null", O_RDWR);
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        dup2(nothing, standard);
    if (nothing > STDERR_FILENO)
        close(nothing);
}

bool process_become_user(uid_t uid, gid_t gid)
{
    return setgroups(0, NULL) == 0 && setgid(gid) == 0 && setuid(uid) == 0;
}

static void unblock_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void process_prepare_exec(int end_signal)
{
    unblock_signals();
    signal(end_signal, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, end_signal);
}

static void exit_with_success(int signal G_GNUC_UNUSED)
{
    _exit(EXIT_SUCCESS);
}

void process_exit_within(unsigned seconds)
{
    for (const int *ending = (int[]){SIGALRM, SIGINT, SIGTERM, SIGHUP, SIGPIPE, 0}; *ending;
         ending++)
        signal(*ending, exit_with_success);
    /* Ctrl-Z would stop the clock. SIGUSR1 is meant for the parent, whose name we share. */
    signal(SIGTSTP, SIG_IGN);
    signal(SIGUSR1, SIG_IGN);
    unblock_signals();
    alarm(seconds);
}
