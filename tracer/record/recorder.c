#include "tracer/record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/fail.h"
#include "tracer/record/trace_directory.h"

#define FINISH_LIMIT_NS (60 * NS_PER_S)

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
    /* Not in TMPDIR: the server's user may not reach it, or it may be too long for a socket. */
    g_snprintf(recorder->home, sizeof recorder->home, "/tmp/pg_lockscope-lttng-%08x%08x",
               g_random_int(), g_random_int());
    recorder->request.postmaster = live->server.pid;
    recorder->channel = ends[0];
    send(recorder->channel, &recorder->request, sizeof recorder->request, 0);
    recorder->finish_limit = (struct time_limit){.left_ns = FINISH_LIMIT_NS};
    if (child_fork(&recorder->supervisor, "lockscope-super", error) == 0) {
        int descriptors[] = {ends[1], live->descriptor, trace_directory, tracer};
        process_keep_descriptors(descriptors, G_N_ELEMENTS(descriptors));
        supervisor_main(recorder, daemon_path);
    }
    close(ends[1]);
    close(tracer);
    return recorder->supervisor.pid;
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
    kill(recorder->supervisor.pid, SIGCONT);
    return !time_limit_expired(&recorder->finish_limit);
}

bool recorder_reap(struct recorder *recorder)
{
    close(recorder->channel);
    child_await(&recorder->supervisor, recorder->finish_limit.left_ns);
    child_kill(&recorder->supervisor);
    if (WIFEXITED(recorder->supervisor.status))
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
