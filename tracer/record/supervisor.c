/* The supervisor of a recording's helpers; recording.h says why there is one. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fail.h"
#include "common/units.h"
#include "tracer/record/recorder.h"
#include "tracer/server/proc.h"

#define DAEMON_START_NS (30 * NS_PER_S)
#define TRACER_FINISH_NS (15 * NS_PER_S)
#define DAEMON_EXIT_NS (3 * NS_PER_S)
#define OVERTIME_NS (30 * NS_PER_S)
#define WATCH_INTERVAL_NS (250 * NS_PER_MS)

#define CONSUMER "lttng-consumerd"

static struct {
    const struct recorder *recorder;
    int signals;
    pid_t daemon, tracer; /* 0 once reaped */
    pid_t consumer;       /* the daemon's child; 0 until it has been seen */
    int tracer_status;
    bool daemon_is_ready, asked_to_stop;
} supervisor;

static void await_event(uint64_t deadline_ns)
{
    struct pollfd sources[] = {{supervisor.signals, POLLIN, 0},
                               {supervisor.asked_to_stop ? -1 : TRACER_CHANNEL_FD, POLLRDHUP, 0}};
    uint64_t left_ms = (deadline_ns - MIN(deadline_ns, now_ns())) / NS_PER_MS + 1;
    poll(sources, G_N_ELEMENTS(sources), (int)left_ms);
    supervisor.asked_to_stop |= sources[1].revents != 0;

    struct signalfd_siginfo signal;
    while (read(supervisor.signals, &signal, sizeof signal) == sizeof signal) {
        supervisor.daemon_is_ready |= signal.ssi_signo == SIGUSR1;
        supervisor.asked_to_stop |= signal.ssi_signo != SIGUSR1 && signal.ssi_signo != SIGCHLD;
    }
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (child == supervisor.daemon)
            supervisor.daemon = 0;
        if (child == supervisor.tracer) {
            supervisor.tracer = 0;
            supervisor.tracer_status = status;
        }
    }
}

/* A helper that someone has stopped would keep the recording from ever ending. */
static void resume_helpers(void)
{
    kill(0, SIGCONT);
}

static void end_helper(const pid_t *helper, uint64_t patience_ns)
{
    resume_helpers();
    if (*helper > 0)
        kill(*helper, SIGTERM);
    for (uint64_t deadline = now_ns() + patience_ns; *helper > 0 && now_ns() < deadline;)
        await_event(deadline);
}

/* Each child that dies hands its own children to us. */
static void kill_remaining_children(void)
{
    while (waitpid(-1, NULL, WNOHANG) >= 0) {
        g_autoptr(GArray) pids = proc_all();
        for (guint i = 0; i < pids->len; i++) {
            struct process_status status;
            pid_t pid = g_array_index(pids, pid_t, i);
            if (proc_status(pid, &status) && status.parent == getpid() && kill(pid, SIGKILL) == 0)
                waitpid(pid, NULL, 0);
        }
    }
}

/* Debian 12 and its peers cannot read CTF 2, which LTTng writes by default from 2.15 on. */
static const char *const daemon_settings[] = {"LTTNG_SESSIOND_DEFAULT_TRACE_FORMAT=ctf-1.8", NULL};

/* Not for the daemon: from 2.14 on, it refuses to start with LTTNG_UST_ALLOW_BLOCKING. */
static const char *const tracer_settings[] = {"LTTNG_UST_ALLOW_BLOCKING=1",
                                              "LTTNG_UST_REGISTER_TIMEOUT=30000",
                                              "LTTNG_UST_WITHOUT_BADDR_STATEDUMP=1", NULL};

static char **helper_environment(const char *const settings[])
{
    const char *home = supervisor.recorder->home, *libraries = g_getenv("LD_LIBRARY_PATH");
    char **environment = g_strdupv((char **)settings);
    environment = g_environ_setenv(environment, "LTTNG_HOME", home, TRUE);
    environment = g_environ_setenv(environment, "HOME", home, TRUE);
    return libraries ? g_environ_setenv(environment, "LD_LIBRARY_PATH", libraries, TRUE)
                     : environment;
}

/* The program is a path, or else TRACER_PROGRAM_FD. What it prints goes to a log of its name. */
static pid_t start_helper(const char *path, char *const arguments[], const char *const settings[])
{
    pid_t child = fork();
    if (child != 0)
        return child;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(open(arguments[0], O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);

    char **environment = helper_environment(settings);
    if (path) {
        execve(path, arguments, environment);
    } else {
        for (int descriptor = TRACER_CHANNEL_FD; descriptor < TRACER_PROGRAM_FD; descriptor++)
            fcntl(descriptor, F_SETFD, 0);
        fexecve(TRACER_PROGRAM_FD, arguments, environment);
    }
    fprintf(stderr, "the server's user cannot run it: %s", g_strerror(errno));
    _exit(EXIT_FAILURE);
}

static bool helper_failed(const char *name, const char *how, GError **error)
{
    g_autofree char *log = NULL;
    g_file_get_contents(name, &log, NULL, NULL);
    bool has_log = log && *g_strstrip(log);
    return fail(error, "%s %s%s%.600s" HINT "the server is unharmed; record again", name, how,
                has_log ? ": " : "", has_log ? log : "");
}

/* Nothing else would tell: the daemon lives on, and the tracer blocks once its buffers are full. */
static bool has_lost_consumer(void)
{
    g_autoptr(GArray) pids = supervisor.consumer ? NULL : proc_all();
    for (guint i = 0; pids && i < pids->len; i++) {
        struct process_status status;
        pid_t pid = g_array_index(pids, pid_t, i);
        if (proc_status(pid, &status) && status.parent == supervisor.daemon &&
            strcmp(status.name, CONSUMER) == 0)
            supervisor.consumer = pid;
    }
    return supervisor.consumer && !proc_is_running(supervisor.consumer);
}

/* The tracer ends by itself when its time is up or the server is gone, unless it cannot run. */
static void watch_helpers(void)
{
    uint64_t duration_ns = supervisor.recorder->request.duration_ns, start_ns = now_ns();
    uint64_t within_time_ns = start_ns;
    while (supervisor.tracer > 0 && supervisor.daemon > 0 && !supervisor.asked_to_stop &&
           !has_lost_consumer() && now_ns() < within_time_ns + OVERTIME_NS) {
        await_event(now_ns() + WATCH_INTERVAL_NS);
        if ((duration_ns && now_ns() - start_ns > duration_ns) ||
            !proc_is_running(supervisor.recorder->server->pid))
            resume_helpers();
        else
            within_time_ns = now_ns();
    }
}

static bool supervise(const char *daemon_path, GError **error)
{
    char *daemon[] = {"lttng-sessiond", "--no-kernel", "--sig-parent", NULL};
    supervisor.daemon = start_helper(daemon_path, daemon, daemon_settings);
    uint64_t deadline = now_ns() + DAEMON_START_NS;
    while (supervisor.daemon > 0 && !supervisor.daemon_is_ready && now_ns() < deadline)
        await_event(deadline);
    if (!supervisor.daemon_is_ready)
        return helper_failed(daemon[0], "did not start", error);
    if (supervisor.asked_to_stop)
        return true;

    char *tracer[] = {TRACER_PROGRAM, NULL};
    supervisor.tracer = start_helper(NULL, tracer, tracer_settings);
    watch_helpers();
    if (supervisor.daemon <= 0)
        return helper_failed(daemon[0], "ended during the recording", error);
    if (has_lost_consumer())
        return helper_failed(CONSUMER, "ended during the recording", error);
    end_helper(&supervisor.tracer, TRACER_FINISH_NS);
    if (supervisor.tracer != 0)
        return helper_failed(tracer[0], "could not finish, because LTTng does not respond", error);
    return supervisor.tracer_status == 0 || helper_failed(tracer[0], "ended unexpectedly", error);
}

static bool settle_in(const struct server *server, GError **error)
{
    /* Out of reach of the terminal, and of a kill by the caller's name. */
    setsid();
    prctl(PR_SET_NAME, "lockscope-super");
    umask(077);
    if (geteuid() == 0 && !server_become_user(server))
        return fail(error, "cannot become the server's user: %s", g_strerror(errno));
    prctl(PR_SET_CHILD_SUBREAPER, true);

    sigset_t watched;
    sigemptyset(&watched);
    for (const int *signal = (int[]){SIGCHLD, SIGUSR1, SIGTERM, SIGINT, SIGHUP, 0}; *signal;
         signal++)
        sigaddset(&watched, *signal);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    supervisor.signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    const char *home = supervisor.recorder->home;
    return (mkdir(home, S_IRWXU) == 0 && chdir(home) == 0) ||
           fail(error, "cannot make a directory in /tmp: %s", g_strerror(errno));
}

void supervisor_main(const struct recorder *recorder, const char *daemon_path)
{
    const struct server *server = recorder->server;
    supervisor.recorder = recorder;
    g_autoptr(GError) error = NULL;
    if (settle_in(server, &error)) {
        supervise(daemon_path, &error);
        end_helper(&supervisor.daemon, DAEMON_EXIT_NS);
        kill_remaining_children();
        recorder_remove_home(recorder);

        /* In case the tracer could not say so itself. */
        struct live live = {.server = *server};
        if (live_map(&live, TRACER_SEGMENT_FD, NULL))
            live_switch_recording(&live, 0, false);
    }
    if (error)
        recorder_send_failure(error);
    _exit(EXIT_SUCCESS);
}
