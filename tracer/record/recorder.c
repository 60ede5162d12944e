#include "tracer/record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fail.h"
#include "tracer/record/trace_directory.h"

#define FINISH_PATIENCE_NS (60 * NS_PER_S)
#define DEATH_PATIENCE_NS (5 * NS_PER_S)
#define POLL_US 1000

/* Leaves these at TRACER_CHANNEL_FD and up, and nothing else of the caller's open. */
static void keep_only(int *descriptors, int count)
{
    int end = TRACER_CHANNEL_FD + count;
    for (int i = 0; i < count; i++)
        descriptors[i] = fcntl(descriptors[i], F_DUPFD, end);
    for (int i = 0; i < count; i++)
        dup3(descriptors[i], TRACER_CHANNEL_FD + i, O_CLOEXEC);
    closefrom(end);
    int nothing = open("/dev/null", O_RDWR);
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        dup2(nothing, standard);
    if (nothing > STDERR_FILENO)
        close(nothing);
}

char *recorder_find_daemon(GError **error)
{
    char *path = g_find_program_in_path("lttng-sessiond");
    if (!path)
        fail(error, "recording needs LTTng, and lttng-sessiond is not on the PATH" HINT
                    "install the package lttng-tools");
    return path;
}

bool recorder_start(struct recorder *recorder, const struct live *live, int trace_directory,
                    const char *tracer_path, GError **error)
{
    g_autofree char *daemon_path = recorder_find_daemon(error);
    if (!daemon_path)
        return false;
    int ends[2];
    int tracer = open(tracer_path, O_RDONLY | O_CLOEXEC);
    if (tracer < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, "cannot start %s: %s", tracer_path, g_strerror(errno));

    /* If the supervisor is killed, its children become ours. */
    prctl(PR_SET_CHILD_SUBREAPER, true);
    recorder->server = &live->server;
    /* Not in TMPDIR, which the server's user may not reach, or may make socket paths too long. */
    g_snprintf(recorder->home, sizeof recorder->home, "/tmp/pg_lockscope-lttng-%08x%08x",
               g_random_int(), g_random_int());
    recorder->request.postmaster = live->server.pid;
    recorder->channel = ends[0];
    send(recorder->channel, &recorder->request, sizeof recorder->request, 0);
    recorder->supervisor = fork();
    if (recorder->supervisor == 0) {
        int descriptors[] = {ends[1], live->descriptor, trace_directory, tracer};
        keep_only(descriptors, G_N_ELEMENTS(descriptors));
        supervisor_main(recorder, daemon_path);
    }
    int cause = errno;
    close(ends[1]);
    close(tracer);
    return recorder->supervisor > 0 || fail(error, "cannot start a process: %s", g_strerror(cause));
}

bool recorder_receive(const struct recorder *recorder, struct recorder_message *message)
{
    bool has_message = recv(recorder->channel, message, sizeof *message, 0) == sizeof *message;
    message->text[sizeof message->text - 1] = '\0';
    message->key_count = MIN(message->key_count, G_N_ELEMENTS(message->keys));
    return has_message;
}

void recorder_ask_for_snapshot(const struct recorder *recorder)
{
    send(recorder->channel, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool recorder_snapshot_is_wanted(void)
{
    bool is_wanted = false;
    for (char message; recv(TRACER_CHANNEL_FD, &message, 1, MSG_DONTWAIT) > 0;)
        is_wanted = true;
    return is_wanted;
}

void recorder_stop(const struct recorder *recorder)
{
    shutdown(recorder->channel, SHUT_WR);
}

void recorder_remove_home(const struct recorder *recorder)
{
    int home = open(recorder->home, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (home < 0)
        return;
    trace_directory_empty(home);
    close(home);
    rmdir(recorder->home);
}

bool recorder_may_finish(struct recorder *recorder)
{
    /* The time for which we were suspended ourselves does not count. */
    uint64_t now = now_ns();
    recorder->waited_ns += MIN(now - recorder->asked_ns, RECORDER_TICK_NS);
    recorder->asked_ns = now;
    kill(recorder->supervisor, SIGCONT);
    return recorder->waited_ns < FINISH_PATIENCE_NS;
}

bool recorder_reap(struct recorder *recorder)
{
    close(recorder->channel);
    /* The supervisor leads a process group, where its orphans still are, and whose number it holds.
     */
    siginfo_t ended = {0};
    while (waitid(P_PID, recorder->supervisor, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           !ended.si_pid && recorder_may_finish(recorder))
        g_usleep(POLL_US);
    kill(-recorder->supervisor, SIGKILL);
    for (uint64_t deadline_ns = now_ns() + DEATH_PATIENCE_NS;
         waitpid(-recorder->supervisor, NULL, WNOHANG) >= 0 && now_ns() < deadline_ns;)
        g_usleep(POLL_US);
    if (ended.si_code == CLD_EXITED)
        return true;
    server_access_files(recorder->server);
    recorder_remove_home(recorder);
    server_access_files(NULL);
    return false;
}

bool recorder_send(const struct recorder_message *message, bool may_block)
{
    return send(TRACER_CHANNEL_FD, message, sizeof *message,
                MSG_NOSIGNAL | (may_block ? 0 : MSG_DONTWAIT)) > 0;
}

void recorder_send_failure(const GError *error)
{
    struct recorder_message message = {.type = MESSAGE_FAILED};
    g_strlcpy(message.text, error->message, sizeof message.text);
    recorder_send(&message, true);
}
