#include "cli/cluster/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fail.h"
#include "common/text.h"
#include "common/units.h"
#include "preload/abi/segment.h"
#include "tracer/record/trace_directory.h"
#include "tracer/server/proc.h"

#define JOB_LIMIT 2
#define END_PATIENCE_NS (10 * NS_PER_S)
#define LAST_OUTPUT_BYTES 2000
#define LAST_OUTPUT_LINES 4

static bool is_alive(pid_t pid)
{
    struct process_status status;
    return proc_status(pid, &status) && status.state != 'Z';
}

static void end_session(pid_t leader, int signal)
{
    kill(-leader, signal);
    for (uint64_t deadline = now_ns() + END_PATIENCE_NS; is_alive(leader) && now_ns() < deadline;)
        g_usleep(JOB_POLL_NS / NS_PER_US);
    kill(-leader, SIGKILL);
}

static G_NORETURN void cleaner_main(const struct scratch *scratch, int lifeline)
{
    /* Out of reach of the terminal, and of a kill by the caller's name. */
    setsid();
    prctl(PR_SET_NAME, "lockscope-clean");
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDOUT_FILENO);

    char nothing;
    while (read(STDIN_FILENO, &nothing, 1) > 0)
        continue;
    for (int i = JOB_LIMIT - 1; i >= 0; i--)
        if (scratch->jobs[i].pid)
            end_session(scratch->jobs[i].pid, scratch->jobs[i].end_signal);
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
    signal(SIGCHLD, SIG_DFL);
    pid_t cleaner = fork();
    if (cleaner == 0)
        cleaner_main(scratch, ends[0]);
    if (cleaner < 0) {
        fail(error, "cannot start a process: %s", g_strerror(errno));
        rmdir(scratch->path);
        return false;
    }
    close(ends[0]);
    scratch->cleaner = cleaner;
    scratch->lifeline = ends[1];
    return true;
}

void scratch_close(struct scratch *scratch)
{
    if (scratch->cleaner) {
        for (int i = JOB_LIMIT - 1; i >= 0; i--)
            job_end(&scratch->jobs[i]);
        close(scratch->lifeline);
        waitpid(scratch->cleaner, NULL, 0);
    }
    g_free(scratch->path);
    *scratch = (struct scratch){0};
}

struct birth {
    struct job *job;
    const struct passwd *user;
};

static void settle_job(void *data)
{
    const struct birth *birth = data;
    setsid();
    /* From in here, so that there is no moment at which the cleaner does not know of it. */
    birth->job->pid = getpid();
    const struct passwd *user = birth->user;
    if (user && user->pw_uid != geteuid() &&
        (setgroups(0, NULL) != 0 || setgid(user->pw_gid) != 0 || setuid(user->pw_uid) != 0))
        _exit(EXIT_FAILURE);
    /* In case the cleaner is killed too. */
    prctl(PR_SET_PDEATHSIG, birth->job->end_signal);
}

struct job *job_start(struct scratch *scratch, const struct job_request *request, GError **error)
{
    struct job *job = &scratch->jobs[scratch->jobs[0].pid != 0];
    g_assert(!job->pid);
    if (job->output > 0)
        close(job->output);
    g_autofree char *path = g_build_filename(scratch->path, "output-XXXXXX", NULL);
    *job = (struct job){.end_signal = request->end_signal,
                        .output = mkostemp(path, O_APPEND | O_CLOEXEC)};
    if (job->output < 0) {
        fail(error, "cannot write in %s: %s", scratch->path, g_strerror(errno));
        return NULL;
    }
    unlink(path);
    if (g_spawn_async_with_fds(
            request->user ? scratch->path : NULL, request->command, request->environment,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, settle_job,
            &(struct birth){job, request->user}, NULL, -1, job->output, job->output, error))
        return job;
    job->pid = 0;
    return NULL;
}

static void reap(struct job *job)
{
    pid_t pid = job->pid;
    kill(-pid, SIGKILL);
    job->pid = 0;
    waitpid(pid, &job->wait_status, 0);
}

bool job_is_running(struct job *job)
{
    /* Until it is reaped, no other process group can take its number. */
    siginfo_t ended = {0};
    if (job->pid && waitid(P_PID, job->pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        ended.si_pid)
        reap(job);
    return job->pid;
}

bool job_await(struct job *job, uint64_t patience_ns)
{
    for (uint64_t deadline = now_ns() + patience_ns; job_is_running(job) && now_ns() < deadline;)
        g_usleep(JOB_POLL_NS / NS_PER_US);
    return !job->pid;
}

void job_end(struct job *job)
{
    if (!job->pid)
        return;
    end_session(job->pid, job->end_signal);
    reap(job);
}

char *job_describe_end(const struct job *job)
{
    GString *text = g_string_new(NULL);
    if (WIFEXITED(job->wait_status))
        g_string_printf(text, "exit status %d", WEXITSTATUS(job->wait_status));
    else
        g_string_printf(text, "signal %d", WTERMSIG(job->wait_status));

    char tail[LAST_OUTPUT_BYTES + 1] = {0};
    off_t size = lseek(job->output, 0, SEEK_END);
    if (pread(job->output, tail, LAST_OUTPUT_BYTES, MAX(size - LAST_OUTPUT_BYTES, 0)) <= 0)
        return g_string_free(text, FALSE);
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
    return g_string_free(text, FALSE);
}
