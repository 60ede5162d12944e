/*
 * A process is touched only while it sleeps in its wait for a client or a latch. There it holds no
 * spinlock and is inside neither the allocator nor the loader; that it holds no LWLock and is in no
 * critical section is read from its memory. /proc tells when to try, without stopping anybody, and
 * the registers of the stopped process decide.
 *
 * We may be killed at any instant. The kernel then resumes the process, which is either unchanged
 * or has all that it needs; see arch/inject.h. A stop is only peeked at, never collected, so a
 * signal that it was for is still delivered.
 */
#include "tracer/attach/attach.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/inject.h"
#include "common/fail.h"
#include "common/units.h"
#include "preload/abi/versions.h"
#include "tracer/attach/addresses.h"
#include "tracer/server/control.h"
#include "tracer/server/proc.h"

#define RESTART "restart the server with the library: pg_lockscope run -- pg_ctl restart"

#define POLL_US 100
#define STOP_PATIENCE_NS (2 * NS_PER_S)
#define USUAL_START_NS (10 * NS_PER_MS)
#define START_PATIENCE_NS (5 * NS_PER_S)
/* For a postmaster to notice that a child has crashed, and to end the others. */
#define CRASH_NOTICE_NS (100 * NS_PER_MS)

enum outcome {
    UNTRIED,
    BUSY,
    HOLDING,
    TRACED,
    /* Trying again changes none of these. */
    INJECTED,
    GONE,
    FOREIGN,
    THREADED,
    SHADOWED,
    FILTERED,
    UNRESPONSIVE,
};

static const char *const reasons[] = {
    [UNTRIED] = "it was not tried",
    [BUSY] = "it was busy or stopped throughout",
    [HOLDING] = "it holds an LWLock, or holds off interrupts",
    [TRACED] = "a debugger has it, or a filter forbids ptrace",
    [INJECTED] = "it did not take the library; the server's log may say why",
    [GONE] = "it is ending",
    [FOREIGN] = "it has other rights than the server's user",
    [THREADED] = "it has threads",
    [SHADOWED] = "it has a shadow stack",
    [FILTERED] = "it has a system call filter of its own",
    [UNRESPONSIVE] = "it is blocked in the kernel",
};

struct job {
    struct live *live;
    struct server_addresses addresses;
    const char *library;
    struct attachment *result;
    GArray *starting;
    GHashTable *outcomes; /* the last one, by pid */
    GArray *sentinels;
    int postmaster_filters;
};

/*
 * A process that ends only with the server. A session may end at any time, and we are not told how.
 * But if it crashes, the postmaster ends the checkpointer too.
 */
struct sentinel {
    pid_t pid;
    char name[20];
};
#define SENTINEL_TITLE                                                                             \
    "^postgres: (?:.*: )?(checkpointer|logger|stats collector|archiver)(?: *$| last | archiving "  \
    "| failed )"

/* A process that has been let go, and is loading the library. */
struct starter {
    pid_t pid, inner_pid;
    uint64_t stopped_ns;
};

/* With no descriptor, select is a pause, which a spinlock's waiter also makes. */
static bool is_latch_wait(long call, uint64_t argument)
{
#ifdef SYS_epoll_wait
    if (call == SYS_epoll_wait || (call == SYS_select && argument > 0))
        return true;
#endif
    return call == SYS_epoll_pwait || (call == SYS_pselect6 && argument > 0);
}

static bool is_asleep_at_latch(pid_t pid)
{
    uint64_t argument;
    long call = proc_system_call(pid, &argument);
    return is_latch_wait(call, argument);
}

static GArray *find_sentinels(const struct server *server)
{
    GArray *sentinels = g_array_new(FALSE, FALSE, sizeof(struct sentinel));
    struct sentinel sentinel = {server->pid, "postmaster"};
    g_array_append_val(sentinels, sentinel);
    g_autoptr(GRegex) title = g_regex_new(SENTINEL_TITLE, G_REGEX_RAW, 0, NULL);
    g_autoptr(GArray) children = proc_children(server->pid);
    for (guint i = 0; i < children->len; i++) {
        sentinel.pid = g_array_index(children, pid_t, i);
        g_auto(GStrv) arguments = proc_arguments(sentinel.pid);
        g_autoptr(GMatchInfo) match = NULL;
        if (!arguments[0] || !g_regex_match(title, arguments[0], 0, &match))
            continue;
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_strlcpy(sentinel.name, name, sizeof sentinel.name);
        g_array_append_val(sentinels, sentinel);
    }
    return sentinels;
}

static bool check_survival(const struct job *job, GError **error)
{
    for (guint i = 0; i < job->sentinels->len; i++) {
        const struct sentinel *sentinel = &g_array_index(job->sentinels, struct sentinel, i);
        if (!proc_is_running(sentinel->pid))
            return fail(error,
                        "the server's %s (pid %d) ended during the attach: a process has crashed, "
                        "or the server was stopped" HINT
                        "check that the server is up. Its log names any process that crashed; do "
                        "not attach again before you know why",
                        sentinel->name, sentinel->pid);
    }
    return true;
}

static bool holds_nothing(const struct job *job, pid_t pid)
{
    uint32_t holdoffs, sections;
    return read_process_memory(pid, job->addresses.interrupt_holdoffs, &holdoffs,
                               sizeof holdoffs) &&
           read_process_memory(pid, job->addresses.critical_sections, &sections, sizeof sections) &&
           holdoffs == 0 && sections == 0;
}

static enum outcome stop_and_inject(const struct job *job, pid_t pid)
{
    if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) != 0)
        return errno == ESRCH ? GONE : TRACED;
    ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
    siginfo_t stop = {0};
    for (uint64_t deadline_ns = now_ns() + STOP_PATIENCE_NS;
         waitid(P_PID, pid, &stop, WEXITED | WSTOPPED | WNOWAIT | WNOHANG | __WALL) == 0 &&
         !stop.si_pid;
         g_usleep(POLL_US / 10))
        if (now_ns() > deadline_ns)
            return UNRESPONSIVE;
    if (stop.si_code != CLD_TRAPPED) {
        /* Its parent hears of its end only once we have. */
        waitpid(pid, NULL, __WALL);
        return GONE;
    }
    bool is_for_signal = stop.si_status >> 8 == 0;
    uint64_t argument = 0;
    long call = stop.si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP)
                    ? injector->system_call(pid, &argument)
                    : -1;
    struct injected_call load = {job->addresses.dlopen, job->library, RTLD_NOW,
                                 job->addresses.signal_return};
    /* Asked again, as it could start another program until it stopped. */
    bool has_injected = server_has_process(&job->live->server, pid) &&
                        is_latch_wait(call, argument) && holds_nothing(job, pid) &&
                        injector->inject(pid, &load);
    if (ptrace(PTRACE_DETACH, pid, NULL, (long)(is_for_signal ? stop.si_status : 0)) != 0)
        waitpid(pid, NULL, __WALL);
    return has_injected ? INJECTED : BUSY;
}

static bool has_started(const struct job *job, pid_t pid, pid_t inner_pid)
{
    struct live *live = job->live;
    if (pid != live->server.pid)
        return live_has_slot(live, inner_pid);
    struct server server = live->server;
    return (live->segment || (live_open(live, &server, NULL) && live->segment)) &&
           (PEEK(live->segment->active) || live->segment->notice[0]);
}

/* Waits until no more than `most` are loading, not counting those that have been at it too long. */
static void await_starts(const struct job *job, guint most, uint64_t patience_ns)
{
    for (;; g_usleep(POLL_US)) {
        guint recent = 0;
        for (guint i = job->starting->len; i-- > 0;) {
            const struct starter *starter = &g_array_index(job->starting, struct starter, i);
            uint64_t pause_ns = now_ns() - starter->stopped_ns;
            bool has_failed = pause_ns > USUAL_START_NS &&
                              (is_asleep_at_latch(starter->pid) || !proc_is_running(starter->pid));
            bool is_done = has_started(job, starter->pid, starter->inner_pid);
            if (!is_done && !has_failed) {
                recent += pause_ns < patience_ns;
                continue;
            }
            job->result->attached += is_done;
            if (is_done)
                job->result->longest_pause_ns = MAX(job->result->longest_pause_ns, pause_ns);
            g_array_remove_index_fast(job->starting, i);
        }
        if (recent <= most)
            return;
    }
}

static enum outcome try_process(const struct job *job, pid_t pid)
{
    struct process_status status;
    bool is_ours = server_has_process(&job->live->server, pid);
    if (is_ours && !is_asleep_at_latch(pid))
        return BUSY;
    if (!proc_status(pid, &status) || status.state == 'Z')
        return GONE;
    if (!is_ours)
        return FOREIGN;
    /* Another thread could be anywhere; and a shadow stack would reject our frames. */
    if (status.threads != 1 || status.has_shadow_stack)
        return status.has_shadow_stack ? SHADOWED : THREADED;
    /* The library has tried its system calls only under the postmaster's filters. */
    if (status.filters > job->postmaster_filters)
        return FILTERED;
    if (!holds_nothing(job, pid))
        return HOLDING;

    /* Ctrl-Z must not catch us with a process stopped. */
    sigset_t suspending, before;
    sigemptyset(&suspending);
    sigaddset(&suspending, SIGTSTP);
    sigprocmask(SIG_BLOCK, &suspending, &before);
    struct starter starter = {pid, status.inner_pid, now_ns()};
    enum outcome outcome = stop_and_inject(job, pid);
    /* It will stop once it can, and only our exit lets it go then. */
    if (outcome == UNRESPONSIVE)
        return outcome;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (outcome == INJECTED)
        g_array_append_val(job->starting, starter);
    /* One that takes longer is waiting for a CPU, and the others need not wait with it. */
    await_starts(job, 0, USUAL_START_NS);
    return outcome;
}

/* Goes round until each has had its turn. */
static void try_all(const struct job *job, GArray *pids, uint64_t deadline_ns)
{
    for (; pids->len && now_ns() < deadline_ns; g_usleep(POLL_US)) {
        for (guint i = pids->len; i-- > 0;) {
            pid_t pid = g_array_index(pids, pid_t, i);
            enum outcome outcome = try_process(job, pid);
            g_hash_table_insert(job->outcomes, GINT_TO_POINTER(pid), GINT_TO_POINTER(outcome));
            if (outcome == UNRESPONSIVE || (outcome >= INJECTED && !check_survival(job, NULL)))
                return;
            if (outcome >= INJECTED)
                g_array_remove_index_fast(pids, i);
        }
        await_starts(job, UINT_MAX, 0);
    }
    await_starts(job, 0, START_PATIENCE_NS);
}

static const char *reason_for(const struct job *job, pid_t pid)
{
    return reasons[GPOINTER_TO_INT(g_hash_table_lookup(job->outcomes, GINT_TO_POINTER(pid)))];
}

static bool check_library(const struct server *server, const char *library, GError **error)
{
    g_autofree char *inside = g_strconcat("root", library, NULL);
    int file = server_open(server, inside, O_RDONLY);
    int cause = errno;
    close(file);
    return file >= 0 ||
           fail(error,
                "the server cannot read %s: %s" HINT "install pg_lockscope where its user can read "
                "it, and inside its container if it has one",
                library, g_strerror(cause));
}

static bool prepare(struct job *job, GError **error)
{
    const struct server *server = &job->live->server;
    g_autoptr(GArray) children = proc_children(server->pid);
    if (children->len == 0)
        return fail(error, "the kernel lists no children of the server with pid %d" HINT RESTART,
                    server->pid);
    return check_library(server, job->library, error) &&
           server_addresses_find(server, &job->addresses, error);
}

static bool attach_postmaster(struct job *job, uint64_t deadline_ns, bool allows_unknown_version,
                              GError **error)
{
    pid_t pid = job->live->server.pid;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(pids, pid);
    if (!prepare(job, error))
        return false;
    /* The library could refuse only once it is loaded, and it cannot be loaded twice. */
    if (!allows_unknown_version && version_find(job->addresses.version)->is_unknown)
        return fail(error,
                    "PostgreSQL %s is not supported, only %d to %d" HINT
                    "to use what passes a self-check, add --" ALLOW_UNKNOWN_OPTION,
                    job->addresses.version, OLDEST_MAJOR, NEWEST_MAJOR);
    try_all(job, pids, deadline_ns);
    if (!check_survival(job, error))
        return false;
    if (!job->live->segment && job->postmaster_filters && !pids->len)
        return fail(error,
                    "the postmaster with pid %d did not take the library, and runs as before" HINT
                    "it has a system call filter, which may be the cause; see its log",
                    pid);
    return job->live->segment ||
           fail(error,
                "cannot attach to the postmaster with pid %d: %s" HINT "try again, or " RESTART,
                pid, reason_for(job, pid));
}

void attach_set_inert(const struct live *live, bool is_inert)
{
    atomic_store(&live->segment->controls.is_inert, is_inert);
    if (is_inert)
        control_reset(live);
}

bool attach_server(struct live *live, const char *library, uint64_t patience_ns,
                   bool allows_unknown_version, struct attachment *result, GError **error)
{
    g_autoptr(GArray) starting = g_array_new(FALSE, FALSE, sizeof(struct starter));
    g_autoptr(GHashTable) outcomes = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) sentinels = find_sentinels(&live->server);
    struct process_status postmaster = {0};
    proc_status(live->server.pid, &postmaster);
    struct job job = {live,     {.version = ""}, library,   result,
                      starting, outcomes,        sentinels, postmaster.filters};
    uint64_t deadline_ns = now_ns() + patience_ns;
    *result = (struct attachment){0};
    if (!live->segment && !attach_postmaster(&job, deadline_ns, allows_unknown_version, error))
        return false;
    attach_set_inert(live, false);
    if (!live_require_active(live, error))
        return false;

    /* Those born from here on inherit the library, as all did on a preloaded server. */
    g_autoptr(GArray) children = live_uncovered(live);
    if (children->len && live->segment->was_attached) {
        if (!job.addresses.dlopen && !prepare(&job, error))
            return false;
        try_all(&job, children, deadline_ns);
    }
    if (g_hash_table_size(outcomes))
        g_usleep(CRASH_NOTICE_NS / NS_PER_US);
    if (!check_survival(&job, error))
        return false;
    g_autoptr(GArray) lacking = live_uncovered(live);
    result->left_out = g_array_new(FALSE, FALSE, sizeof(struct left_out));
    for (guint i = 0; i < lacking->len; i++) {
        pid_t pid = g_array_index(lacking, pid_t, i);
        struct left_out left = {pid, live->segment->was_attached ? reason_for(&job, pid)
                                                                 : "it found no slot"};
        g_array_append_val(result->left_out, left);
    }
    return true;
}
