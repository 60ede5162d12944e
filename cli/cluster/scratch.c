#include "cli/cluster/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fail.h"
#include "common/text.h"
#include "tracer/record/trace_directory.h"
#include "tracer/server/proc.h"

#define JOB_LIMIT 2
#define END_LIMIT_NS (10 * NS_PER_S)
#define LAST_OUTPUT_BYTES 2000
#define LAST_OUTPUT_LINES 4

/* The cleaner is not the job's parent, so it cannot use child_end. */
static void end_orphaned_job(pid_t leader, int signal)
{
    kill(-leader, signal);
    for (uint64_t deadline = now_ns() + END_LIMIT_NS;
         proc_is_running(leader) && now_ns() < deadline;)
        g_usleep(JOB_POLL_NS / NS_PER_US);
    kill(-leader, SIGKILL);
}

static G_NORETURN void cleaner_main(const struct scratch *scratch, int pipe)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    process_keep_descriptors(&pipe, 1);
    for (char nothing; read(FIRST_KEPT_FD, &nothing, 1) > 0;)
        continue;
    for (int i = JOB_LIMIT - 1; i >= 0; i--)
        if (scratch->jobs[i].child.pid)
            end_orphaned_job(scratch->jobs[i].child.pid, scratch->jobs[i].end_signal);
    trace_directory_empty(open(scratch->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
    rmdir(scratch->path);
    _exit(0);
}

bool scratch_open(struct scratch *scratch, GError **error)
{
    /* /tmp is often in memory, where a cluster's flushes would cost nothing. */
    const char *chosen = g_getenv("TMPDIR"), *parent = chosen && *chosen ? chosen : "/var/tmp";
    g_autofree char *path = g_canonicalize_filename(parent, NULL);
    *scratch = (struct scratch){
        .path = g_build_filename(path, "pg_lockscope-XXXXXX", NULL),
        .jobs = mmap(NULL, JOB_LIMIT * sizeof(struct job), PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS, -1, 0),
    };
    int ends[2];
    if (scratch->jobs == MAP_FAILED || pipe2(ends, O_CLOEXEC) != 0 || !mkdtemp(scratch->path))
        return fail(error, "cannot make a directory in %s: %s" HINT "name another place in TMPDIR",
                    parent, g_strerror(errno));
    chmod(scratch->path, S_IRWXU | S_IXGRP | S_IXOTH);
    if (child_fork(&scratch->cleaner, "lockscope-clean", error) == 0)
        cleaner_main(scratch, ends[0]);
    if (!scratch->cleaner.pid)
        rmdir(scratch->path);
    close(ends[0]);
    scratch->cleaner_pipe = ends[1];
    return scratch->cleaner.pid;
}

void scratch_close(struct scratch *scratch)
{
    if (scratch->cleaner.pid) {
        for (int i = JOB_LIMIT - 1; i >= 0; i--)
            job_end(&scratch->jobs[i]);
        close(scratch->cleaner_pipe);
        child_await(&scratch->cleaner, NO_TIME_LIMIT);
    }
    g_free(scratch->path);
    *scratch = (struct scratch){0};
}

static void set_up_job(void *data)
{
    struct job *job = data;
    setsid();
    /* The child stores its own pid, so that the cleaner knows of it even if we die now. */
    job->child.pid = getpid();
    const struct passwd *user = job->user;
    if (user && user->pw_uid != geteuid() && !process_become_user(user->pw_uid, user->pw_gid))
        _exit(EXIT_FAILURE);
    /* In case the cleaner is killed too. */
    process_prepare_exec(job->end_signal);
}

struct job *job_start(struct scratch *scratch, const struct job_request *request, GError **error)
{
    struct job *job = &scratch->jobs[scratch->jobs[0].child.pid != 0];
    g_assert(!job->child.pid);
    if (job->output > 0)
        close(job->output);
    g_autofree char *path = g_build_filename(scratch->path, "output-XXXXXX", NULL);
    *job = (struct job){.child.leads_group = true,
                        .user = request->user,
                        .end_signal = request->end_signal,
                        .output = mkostemp(path, O_APPEND | O_CLOEXEC)};
    if (job->output < 0) {
        fail(error, "cannot write in %s: %s", scratch->path, g_strerror(errno));
        return NULL;
    }
    unlink(path);
    if (g_spawn_async_with_fds(request->user ? scratch->path : NULL, request->command,
                               request->environment,
                               G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, set_up_job, job,
                               NULL, -1, job->output, job->output, error))
        return job;
    job->child.pid = 0;
    return NULL;
}

void job_end(struct job *job)
{
    child_end(&job->child, job->end_signal, END_LIMIT_NS);
}

bool job_fail(const struct job *job, const char *what, const char *hint, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (WIFEXITED(job->child.status))
        g_string_printf(text, "exit status %d", WEXITSTATUS(job->child.status));
    else
        g_string_printf(text, "signal %d", WTERMSIG(job->child.status));

    char tail[LAST_OUTPUT_BYTES + 1] = {0};
    off_t size = lseek(job->output, 0, SEEK_END);
    if (pread(job->output, tail, LAST_OUTPUT_BYTES, MAX(size - LAST_OUTPUT_BYTES, 0)) <= 0)
        *tail = '\0';
    /* pgbench prints its statistics after the cause. */
    g_auto(GStrv) lines = g_strsplit(g_strstrip(tail), "\n", 0);
    guint count = g_strv_length(lines), first = count - MIN(count, LAST_OUTPUT_LINES);
    for (guint i = first; i-- > 0;)
        if (g_regex_match_simple("error:|fatal:", lines[i], G_REGEX_CASELESS | G_REGEX_RAW, 0))
            first = i;
    for (guint i = first; i < MIN(count, first + LAST_OUTPUT_LINES); i++) {
        g_autofree char *line = text_printable(g_strstrip(lines[i]));
        g_string_append_printf(text, "%s%s", i == first ? ": " : " / ", line);
    }
    return fail(error, "%s, with %s" HINT "%s", what, text->str, hint);
}
