/*
 * libbabeltrace2 runs in a child process, which sends plain events down a pipe. On damaged input
 * the library can abort, fault, loop or write to stderr, and none of that can be caught from
 * inside. It also lets decoding, which is most of the work, have a CPU to itself.
 */
#include "analyzer/decoder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fail.h"

#define PIPE_BUFFER_BYTES 65536
#define PIPE_CAPACITY_BYTES (1 << 20)
#define DECODER_MEMORY_BYTES (512u << 20)

static FILE *open_buffered(int descriptor, const char *mode, char *buffer)
{
    FILE *pipe = fdopen(descriptor, mode);
    if (!pipe)
        g_error("out of memory");
    setvbuf(pipe, buffer, _IOFBF, PIPE_BUFFER_BYTES);
    return pipe;
}

static G_NORETURN void run_decoder(const struct ctf_source *source, FILE *pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, 0);
#ifndef __SANITIZE_ADDRESS__
    /* The library allocates a list at whatever length a damaged field claims. */
    setrlimit(RLIMIT_DATA, &(struct rlimit){DECODER_MEMORY_BYTES, DECODER_MEMORY_BYTES});
#endif
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);

    GError *error = NULL;
    struct event last = {.type = EVENT_END};
    if (!ctf_decode(source, pipe, &error))
        last = (struct event){.type = EVENT_FAILURE, .failure.message = error->message};
    event_send(pipe, &last);
    fclose(pipe);
    _exit(EXIT_SUCCESS);
}

bool decoder_start(struct decoder_process *process, const struct ctf_source *source, GError **error)
{
    *process = (struct decoder_process){0};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot make a pipe: %s", g_strerror(errno));
    /* So that the decoder goes on while we work off a batch of waits. */
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_CAPACITY_BYTES);
    process->buffer = g_malloc(PIPE_BUFFER_BYTES);
    process->pid = fork();
    if (process->pid == 0) {
        close(ends[0]);
        run_decoder(source, open_buffered(ends[1], "w", process->buffer));
    }
    bool ok = process->pid > 0 || fail(error, "cannot start a process: %s", g_strerror(errno));
    close(ends[1]);
    process->pipe = open_buffered(ends[0], "r", process->buffer);
    return ok;
}

bool decoder_next(struct decoder_process *process, struct event *event, GError **error)
{
    if (!event_receive(process->pipe, event, &process->storage))
        return fail_damaged(error, "libbabeltrace2 gave up on it");
    return event->type != EVENT_FAILURE || fail(error, "%s", event->failure.message);
}

void decoder_stop(struct decoder_process *process)
{
    if (process->pid > 0) {
        kill(process->pid, SIGKILL);
        waitpid(process->pid, NULL, 0);
    }
    g_clear_pointer(&process->pipe, fclose);
    g_free(process->buffer);
    event_storage_clear(&process->storage);
    *process = (struct decoder_process){0};
}
