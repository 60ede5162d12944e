/* The supervisor of a recording's helpers; recorder.h says why there is one. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fail.h"
#include "tracer/lttng/workarounds.h"
#include "tracer/record/recorder.h"
#include "tracer/server/proc.h"

#define DAEMON_START_NS (30 * NS_PER_S)
#define TRACER_FINISH_NS (15 * NS_PER_S)
#define DAEMON_EXIT_NS (3 * NS_PER_S)
#define OVERTIME_NS (30 * NS_PER_S)
#define WATCH_INTERVAL_NS (250 * NS_PER_MS)

static struct {
    const struct recorder *recorder;
    struct child daemon, tracer;
    pid_t consumer; /* the daemon's child; 0 until it has been seen */
    bool asked_to_stop;
} supervisor;

/* Returns early on a signal, or when the caller closes its end of the channel. */
static void wait_briefly(void)
{
    struct pollfd channel = {supervisor.asked_to_stop ? -1 : TRACER_CHANNEL_FD, POLLRDHUP, 0};
    signals_poll(&channel, 1, WATCH_INTERVAL_NS);
    supervisor.asked_to_stop |= channel.revents || interrupt_received();
}

/* A helper that someone has stopped would keep the recording from ever ending. */
static void resume_helpers(void)
{
    kill(0, SIGCONT);
}

static bool end_helper(struct child *helper, uint64_t limit_ns)
{
    resume_helpers();
    return child_end(helper, SIGTERM, limit_ns);
}

/* We adopt the children of each child that dies, so this repeats until there are none. */
static void kill_remaining_children(void)
{
    while (waitpid(-1, NULL, WNOHANG) >= 0) {
        pid_t pid = proc_find_child(getpid(), NULL);
        if (pid && kill(pid, SIGKILL) == 0)
            waitpid(pid, NULL, 0);
    }
}

static const char *const daemon_settings[] = {WORKAROUND_DAEMON_ENVIRONMENT, NULL};
static const char *const tracer_settings[] = {WORKAROUND_TRACER_ENVIRONMENT, NULL};

static char **helper_environment(const char *const settings[])
{
    const char *home = supervisor.recorder->home, *libraries = g_getenv("LD_LIBRARY_PATH");
    char **environment = g_strdupv((char **)settings);
    environment = g_environ_setenv(environment, WORKAROUND_HOME_VARIABLE, home, TRUE);
    environment = g_environ_setenv(environment, "HOME", home, TRUE);
    return libraries ? g_environ_setenv(environment, "LD_LIBRARY_PATH", libraries, TRUE)
                     : environment;
}

/* Without a path, runs TRACER_PROGRAM_FD. Standard error goes to a file named after the program. */
static bool start_helper(struct child *helper, const char *path, char *const arguments[],
                         const char *const settings[], GError **error)
{
    if (child_fork(helper, NULL, error) != 0)
        return helper->pid;
    process_prepare_exec(SIGTERM);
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

static bool has_lost_consumer(void)
{
    if (!supervisor.consumer)
        supervisor.consumer = proc_find_child(supervisor.daemon.pid, WORKAROUND_WATCHED_CONSUMER);
    return supervisor.consumer && !proc_is_running(supervisor.consumer);
}

/*
 * The tracer ends by itself when the time is up or the server is gone. If it does not, it may have
 * been stopped: it is resumed, and given OVERTIME_NS.
 */
static void watch_helpers(void)
{
    uint64_t duration_ns = supervisor.recorder->request.duration_ns, start_ns = now_ns();
    uint64_t within_time_ns = start_ns;
    while (child_is_running(&supervisor.tracer) && child_is_running(&supervisor.daemon) &&
           !supervisor.asked_to_stop && !has_lost_consumer() &&
           now_ns() < within_time_ns + OVERTIME_NS) {
        wait_briefly();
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
    if (!start_helper(&supervisor.daemon, daemon_path, daemon, daemon_settings, error))
        return false;
    bool is_ready;
    uint64_t deadline_ns = now_ns() + DAEMON_START_NS;
    while (!(is_ready = signal_take(SIGUSR1)) && child_is_running(&supervisor.daemon) &&
           now_ns() < deadline_ns)
        wait_briefly();
    if (!is_ready)
        return helper_failed(daemon[0], "did not start", error);
    if (supervisor.asked_to_stop)
        return true;

    char *tracer[] = {TRACER_PROGRAM, NULL};
    if (!start_helper(&supervisor.tracer, NULL, tracer, tracer_settings, error))
        return false;
    watch_helpers();
    if (!child_is_running(&supervisor.daemon))
        return helper_failed(daemon[0], "ended during the recording", error);
    if (has_lost_consumer())
        return helper_failed(WORKAROUND_WATCHED_CONSUMER, "ended during the recording", error);
    if (!end_helper(&supervisor.tracer, TRACER_FINISH_NS))
        return helper_failed(tracer[0], "could not finish, because LTTng does not respond", error);
    return supervisor.tracer.status == 0 || helper_failed(tracer[0], "ended unexpectedly", error);
}

static bool set_up(const struct server *server, GError **error)
{
    umask(077);
    if (geteuid() == 0 && !process_become_user(server->uid, server->gid))
        return fail(error, "cannot become the server's user: %s", g_strerror(errno));
    prctl(PR_SET_CHILD_SUBREAPER, true);
    interrupt_catch();
    /* The daemon sends this when it is ready. */
    signal_catch(SIGUSR1);
    const char *home = supervisor.recorder->home;
    return (mkdir(home, S_IRWXU) == 0 && chdir(home) == 0) ||
           fail(error, "cannot make a directory in /tmp: %s", g_strerror(errno));
}

void supervisor_main(const struct recorder *recorder, const char *daemon_path)
{
    const struct server *server = recorder->server;
    supervisor.recorder = recorder;
    g_autoptr(GError) error = NULL;
    if (set_up(server, &error)) {
        supervise(daemon_path, &error);
        end_helper(&supervisor.daemon, DAEMON_EXIT_NS);
        kill_remaining_children();
        recorder_remove_home(recorder);

        /* Tells the library to stop recording, in case the tracer was killed. */
        struct live live = {.server = *server};
        if (live_map(&live, TRACER_SEGMENT_FD, NULL))
            live_switch_recording(&live, 0, false);
    }
    if (error)
        recorder_send_failure(error);
    _exit(EXIT_SUCCESS);
}
