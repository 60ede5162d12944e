/*
 * libbabeltrace2 runs in a child process, which sends plain events down a pipe. On damaged input
 * the library can abort, fault, loop or write to stderr, and none of that can be caught from
 * inside. It also lets decoding, which is most of the work, have a CPU to itself.
 */
#include "analyzer/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/ctf.h"
#include "analyzer/locate.h"
#include "analyzer/replay.h"
#include "common/fail.h"

#define PIPE_BUFFER_BYTES 65536
#define EVENTS_PER_PROGRESS 262144
#define DECODER_MEMORY_BYTES (512u << 20)

static FILE *open_buffered(int descriptor, const char *mode)
{
    static char buffer[PIPE_BUFFER_BYTES];
    FILE *pipe = fdopen(descriptor, mode);
    if (!pipe)
        g_error("out of memory");
    setvbuf(pipe, buffer, _IOFBF, sizeof buffer);
    return pipe;
}

static G_NORETURN void run_decoder(const char *directory, int descriptor)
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

    FILE *pipe = open_buffered(descriptor, "w");
    GError *error = NULL;
    struct event last = {.type = EVENT_END};
    if (!ctf_decode(directory, pipe, &error))
        last = (struct event){.type = EVENT_FAILURE, .failure.message = error->message};
    event_send(pipe, &last);
    fclose(pipe);
    _exit(EXIT_SUCCESS);
}

static bool follow_decoder(FILE *pipe, const char *path, struct profile *profile,
                           trace_progress *progress, void *data, GError **error)
{
    struct catalog *catalog = catalog_read(path, &profile->overview.has_damaged_names);
    struct replay *replay = replay_new(profile, catalog);
    struct event_storage storage = {0};
    struct event event = {0};
    bool ok = true;
    for (uint64_t seen = 1; ok && event.type != EVENT_END; seen++) {
        ok = event_receive(pipe, &event, &storage)
                 ? replay_event(replay, &event, error)
                 : fail_damaged(error, "libbabeltrace2 gave up on it");
        if (progress && seen % EVENTS_PER_PROGRESS == 0)
            progress(profile, data);
    }
    event_storage_clear(&storage);
    replay_free(replay);
    g_clear_pointer(&catalog, catalog_free);
    return ok;
}

static bool read_ctf(const char *path, const char *directory, struct profile *profile,
                     trace_progress *progress, void *data, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot make a pipe: %s", g_strerror(errno));
    pid_t decoder = fork();
    if (decoder == 0) {
        close(ends[0]);
        run_decoder(directory, ends[1]);
    }
    bool ok = decoder > 0 || fail(error, "cannot start a process: %s", g_strerror(errno));
    close(ends[1]);
    FILE *pipe = open_buffered(ends[0], "r");
    if (ok) {
        ok = follow_decoder(pipe, path, profile, progress, data, error);
        kill(decoder, SIGKILL);
        waitpid(decoder, NULL, 0);
    }
    fclose(pipe);
    return ok;
}

bool trace_read(const char *path, struct profile *profile, trace_progress *progress, void *data,
                GError **error)
{
    g_autofree char *directory = locate_ctf(path, error);
    if (directory && read_ctf(path, directory, profile, progress, data, error))
        return true;
    g_prefix_error(error, "cannot read the trace \"%s\": ", path);
    return false;
}
