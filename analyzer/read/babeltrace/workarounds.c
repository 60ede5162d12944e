/*
 * libbabeltrace2 runs in a child process, which sends plain events down a pipe. On damaged input
 * the library can abort, fault, loop or write to stderr, and none of that can be caught from
 * inside. It also lets decoding, which is most of the work, have a CPU to itself.
 */
#include "analyzer/read/babeltrace/workarounds.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fail.h"

#define PIPE_BUFFER_BYTES 65536
#define PIPE_CAPACITY_BYTES (1 << 20)
#define DECODER_MEMORY_BYTES (512u << 20)
#define DATA_SIZE_LABEL "\nVmData:"

static FILE *open_buffered(int descriptor, const char *mode, char *buffer)
{
    FILE *pipe = fdopen(descriptor, mode);
    if (!pipe)
        g_error("out of memory");
    setvbuf(pipe, buffer, _IOFBF, PIPE_BUFFER_BYTES);
    return pipe;
}

/*
 * The library allocates a list at whatever length a damaged field claims. RLIMIT_DATA also counts
 * the heap that this process has inherited, so the limit is on top of that.
 */
static void limit_memory(void)
{
#ifndef __SANITIZE_ADDRESS__
    g_autofree char *status = NULL;
    g_file_get_contents("/proc/self/status", &status, NULL, NULL);
    const char *line = status ? strstr(status, DATA_SIZE_LABEL) : NULL;
    struct rlimit limit;
    if (!line || getrlimit(RLIMIT_DATA, &limit) != 0)
        return;
    rlim_t inherited_bytes = g_ascii_strtoull(line + strlen(DATA_SIZE_LABEL), NULL, 10) * 1024;
    limit.rlim_cur = MIN(limit.rlim_cur, inherited_bytes + DECODER_MEMORY_BYTES);
    setrlimit(RLIMIT_DATA, &limit);
#endif
}

static G_NORETURN void run_decoder(const struct ctf_source *source, FILE *pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, 0);
    limit_memory();
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);

    GError *error = NULL;
    struct event last = {.type = EVENT_END};
    if (!ctf_decode(source, pipe, &error))
        last = (struct event){.type = EVENT_FAILURE, .failure = {error->message, error->code}};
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

/* Whether the system would refuse a decoder the memory that we allow it. */
static bool is_memory_short(void)
{
    void *memory = mmap(NULL, DECODER_MEMORY_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED)
        munmap(memory, DECODER_MEMORY_BYTES);
    return memory == MAP_FAILED;
}

/* For a decoder that has closed its pipe. Damage ends it by other signals. */
static bool was_killed(const struct decoder_process *process)
{
    siginfo_t end = {0};
    waitid(P_PID, (id_t)process->pid, &end, WEXITED | WNOWAIT);
    return end.si_code == CLD_KILLED && end.si_status == SIGKILL;
}

bool decoder_next(struct decoder_process *process, struct event *event, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (event_receive(process->pipe, event, &process->storage)) {
        if (event->type != EVENT_FAILURE)
            return true;
        fail(&cause, "%s", event->failure.message);
        cause->code = (int)event->failure.code;
    } else if (feof(process->pipe) && was_killed(process)) {
        return fail(error, "the process that decodes it was killed" HINT
                           "the system may be out of memory: see the kernel's log");
    } else {
        fail_damaged(&cause, "libbabeltrace2 gave up on it");
    }
    /* Without memory, the library fails just as it does on damage, or finds no plugins. */
    g_autofree char *damage = damage_reason(cause);
    if ((damage || g_str_has_prefix(cause->message, CTF_LACKS_PLUGIN)) && is_memory_short())
        return fail(error,
                    "libbabeltrace2 failed, and may have run out of memory" HINT
                    "leave it %u MB: free some memory, or raise `ulimit -v` and `ulimit -d`",
                    DECODER_MEMORY_BYTES >> 20);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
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
