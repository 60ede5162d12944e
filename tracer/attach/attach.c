/*
 * A process is made to call dlopen only while it sleeps in its wait for a client or a latch. There
 * it holds no spinlock and is inside neither malloc nor the dynamic loader. Its memory shows
 * whether it holds an LWLock or is in a critical section. /proc tells when to try, without stopping
 * the process; the registers of the stopped process have the last word.
 *
 * We may be killed at any instant. The kernel then resumes the process, which is either unchanged
 * or can finish the call by itself; see arch/inject.h. We wait for a stop with WNOWAIT, so if a
 * signal caused it, that signal is still delivered.
 */
#include "tracer/attach/attach.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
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
#define STOP_LIMIT_NS (2 * NS_PER_S)
#define USUAL_LOADING_NS (10 * NS_PER_MS)
#define LOADING_LIMIT_NS (5 * NS_PER_S)
/* The time that a postmaster needs to notice a crashed child and end the others. */
#define CRASH_NOTICE_NS (100 * NS_PER_MS)

enum outcome {
    UNTRIED,
    BUSY,
    HOLDING,
    TRACED,
    /* The rest are final: the process is not tried again. */
    INJECTED,
    GONE,
    PRIVILEGED,
    THREADED,
    SHADOW_STACK,
    FILTERED,
    UNRESPONSIVE,
};

static const char *const reasons[] = {
    [UNTRIED] = "the attach ended before reaching it",
    [BUSY] = "it was never idle, or a signal has stopped it",
    [HOLDING] = "it holds an LWLock, or is in code that must not be interrupted",
    [TRACED] = "a debugger or strace is attached to it, or the system forbids ptrace",
    [INJECTED] = "it could not load the library; the server's log may say why",
    [GONE] = "it is exiting",
    [PRIVILEGED] = "it does not run with the privileges of the server's user",
    [THREADED] = "it runs several threads, probably for an extension",
    [SHADOW_STACK] = "it uses the CPU's shadow stack protection, which prevents attaching",
    [FILTERED] = "it has a system call filter (seccomp) that the postmaster does not have",
    [UNRESPONSIVE] = "it is blocked in the kernel, perhaps on disk I/O",
};

struct attach_state {
    struct live *live;
    struct server_addresses addresses;
    const char *library;
    struct attachment *result;
    GArray *loading;
    GHashTable *outcomes; /* the last one, by pid */
    GArray *core_processes;
    int postmaster_filters;
};

/*
 * A process that ends only with the server, and so shows whether the attach has crashed it. A
 * backend may end at any time and we cannot see why, but after a crash the postmaster ends the
 * checkpointer too.
 */
struct core_process {
    pid_t pid;
    char name[20];
};
#define CORE_PROCESS_TITLE                                                                         \
    "^postgres: (?:.*: )?(checkpointer|logger|stats collector|archiver)(?: *$| last | archiving "  \
    "| failed )"

/* A process that has been resumed, and is loading the library. */
struct loading_process {
    pid_t pid, inner_pid;
    uint64_t stopped_ns;
};

/* A select without descriptors is only a sleep, as in a wait for a spinlock. */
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

static GArray *find_core_processes(const struct server *server)
{
    GArray *core_processes = g_array_new(FALSE, FALSE, sizeof(struct core_process));
    struct core_process process = {server->pid, "postmaster"};
    g_array_append_val(core_processes, process);
    g_autoptr(GRegex) title = g_regex_new(CORE_PROCESS_TITLE, G_REGEX_RAW, 0, NULL);
    g_autoptr(GArray) children = proc_children(server->pid);
    for (guint i = 0; i < children->len; i++) {
        process.pid = g_array_index(children, pid_t, i);
        g_auto(GStrv) arguments = proc_arguments(process.pid);
        g_autoptr(GMatchInfo) match = NULL;
        if (!arguments[0] || !g_regex_match(title, arguments[0], 0, &match))
            continue;
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_strlcpy(process.name, name, sizeof process.name);
        g_array_append_val(core_processes, process);
    }
    return core_processes;
}

static bool check_server_is_up(const struct attach_state *state, GError **error)
{
    for (guint i = 0; i < state->core_processes->len; i++) {
        const struct core_process *process =
            &g_array_index(state->core_processes, struct core_process, i);
        if (!proc_is_running(process->pid))
            return fail(error,
                        "the server's %s (pid %d) ended during the attach: a process has crashed, "
                        "or the server was stopped" HINT
                        "check that the server is up. Its log names any process that crashed; do "
                        "not attach again before you know why",
                        process->name, process->pid);
    }
    return true;
}

static bool holds_nothing(const struct attach_state *state, pid_t pid)
{
    uint32_t holdoffs, sections;
    return read_process_memory(pid, state->addresses.interrupt_holdoffs, &holdoffs,
                               sizeof holdoffs) &&
           read_process_memory(pid, state->addresses.critical_sections, &sections,
                               sizeof sections) &&
           holdoffs == 0 && sections == 0;
}

static enum outcome stop_and_inject(const struct attach_state *state, pid_t pid)
{
    if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) != 0)
        return errno == ESRCH ? GONE : TRACED;
    ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
    siginfo_t stop = {0};
    for (uint64_t deadline_ns = now_ns() + STOP_LIMIT_NS;
         waitid(P_PID, pid, &stop, WEXITED | WSTOPPED | WNOWAIT | WNOHANG | __WALL) == 0 &&
         !stop.si_pid;
         g_usleep(POLL_US / 10))
        if (now_ns() > deadline_ns)
            return UNRESPONSIVE;
    if (stop.si_code != CLD_TRAPPED) {
        /* The postmaster learns that a traced child has ended only after we have reaped it. */
        waitpid(pid, NULL, __WALL);
        return GONE;
    }
    bool is_for_signal = stop.si_status >> 8 == 0;
    uint64_t argument = 0;
    long call = stop.si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP)
                    ? injector->system_call(pid, &argument)
                    : -1;
    struct injected_call load = {state->addresses.dlopen, state->library, RTLD_NOW,
                                 state->addresses.signal_return};
    /* Checked again, since the process could have run another program before it stopped. */
    bool has_injected = server_has_process(&state->live->server, pid) &&
                        is_latch_wait(call, argument) && holds_nothing(state, pid) &&
                        injector->inject(pid, &load);
    if (ptrace(PTRACE_DETACH, pid, NULL, (long)(is_for_signal ? stop.si_status : 0)) != 0)
        waitpid(pid, NULL, __WALL);
    return has_injected ? INJECTED : BUSY;
}

static bool has_loaded(const struct attach_state *state, pid_t pid, pid_t inner_pid)
{
    struct live *live = state->live;
    if (pid != live->server.pid)
        return live_has_slot(live, inner_pid);
    struct server server = live->server;
    return (live->segment || (live_open(live, &server, NULL) && live->segment)) &&
           (PEEK(live->segment->active) || live->segment->notice[0]);
}

/* Waits until at most `most` processes are loading. Those past the limit do not count. */
static void await_loading(const struct attach_state *state, guint most, uint64_t limit_ns)
{
    for (;; g_usleep(POLL_US)) {
        guint recent = 0;
        for (guint i = state->loading->len; i-- > 0;) {
            const struct loading_process *process =
                &g_array_index(state->loading, struct loading_process, i);
            uint64_t pause_ns = now_ns() - process->stopped_ns;
            bool has_failed = pause_ns > USUAL_LOADING_NS &&
                              (is_asleep_at_latch(process->pid) || !proc_is_running(process->pid));
            bool is_done = has_loaded(state, process->pid, process->inner_pid);
            if (!is_done && !has_failed) {
                recent += pause_ns < limit_ns;
                continue;
            }
            state->result->attached += is_done;
            if (is_done)
                state->result->longest_pause_ns = MAX(state->result->longest_pause_ns, pause_ns);
            g_array_remove_index_fast(state->loading, i);
        }
        if (recent <= most)
            return;
    }
}

static enum outcome try_process(const struct attach_state *state, pid_t pid)
{
    struct process_status status;
    bool is_ours = server_has_process(&state->live->server, pid);
    if (is_ours && !is_asleep_at_latch(pid))
        return BUSY;
    if (!proc_status(pid, &status) || status.state == 'Z')
        return GONE;
    if (!is_ours)
        return PRIVILEGED;
    /* Another thread could be inside malloc or the loader. A shadow stack would reject our call. */
    if (status.threads != 1 || status.has_shadow_stack)
        return status.has_shadow_stack ? SHADOW_STACK : THREADED;
    /* The library has tried its system calls only under the postmaster's filters. */
    if (status.filters > state->postmaster_filters)
        return FILTERED;
    if (!holds_nothing(state, pid))
        return HOLDING;

    /* If Ctrl-Z suspended us now, the server process would stay stopped with us. */
    sigset_t suspending, before;
    sigemptyset(&suspending);
    sigaddset(&suspending, SIGTSTP);
    sigprocmask(SIG_BLOCK, &suspending, &before);
    struct loading_process process = {pid, status.inner_pid, now_ns()};
    enum outcome outcome = stop_and_inject(state, pid);
    /*
     * The process will stop when it leaves the kernel, and only our exit resumes it. So SIGTSTP
     * stays blocked.
     */
    if (outcome == UNRESPONSIVE)
        return outcome;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (outcome == INJECTED)
        g_array_append_val(state->loading, process);
    /* A process that takes longer is waiting for a CPU, and should not delay the others. */
    await_loading(state, 0, USUAL_LOADING_NS);
    return outcome;
}

/* Tries the processes again and again, and removes from `pids` those with a final outcome. */
static void try_all(const struct attach_state *state, GArray *pids, uint64_t deadline_ns)
{
    for (; pids->len && now_ns() < deadline_ns; g_usleep(POLL_US)) {
        for (guint i = pids->len; i-- > 0;) {
            pid_t pid = g_array_index(pids, pid_t, i);
            enum outcome outcome = try_process(state, pid);
            g_hash_table_insert(state->outcomes, GINT_TO_POINTER(pid), GINT_TO_POINTER(outcome));
            if (outcome == UNRESPONSIVE ||
                (outcome >= INJECTED && !check_server_is_up(state, NULL)))
                return;
            if (outcome >= INJECTED)
                g_array_remove_index_fast(pids, i);
        }
        await_loading(state, UINT_MAX, 0);
    }
    await_loading(state, 0, LOADING_LIMIT_NS);
}

static const char *reason_for(const struct attach_state *state, pid_t pid)
{
    return reasons[GPOINTER_TO_INT(g_hash_table_lookup(state->outcomes, GINT_TO_POINTER(pid)))];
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

static bool prepare(struct attach_state *state, GError **error)
{
    const struct server *server = &state->live->server;
    g_autoptr(GArray) children = proc_children(server->pid);
    if (children->len == 0)
        return fail(error, "/proc lists no child processes of the server with pid %d" HINT RESTART,
                    server->pid);
    return check_library(server, state->library, error) &&
           server_addresses_find(server, &state->addresses, error);
}

static bool attach_postmaster(struct attach_state *state, uint64_t deadline_ns,
                              bool allows_unknown_version, GError **error)
{
    pid_t pid = state->live->server.pid;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(pids, pid);
    if (!prepare(state, error))
        return false;
    /* Checked here, because once the library has loaded and refused it cannot be loaded again. */
    if (!allows_unknown_version && version_find(state->addresses.version)->is_unknown)
        return fail(
            error,
            "PostgreSQL %s is not supported, only %d to %d" HINT
            "to try it with the features that pass a self-check, add --" ALLOW_UNKNOWN_OPTION,
            state->addresses.version, OLDEST_MAJOR, NEWEST_MAJOR);
    try_all(state, pids, deadline_ns);
    if (!check_server_is_up(state, error))
        return false;
    if (!state->live->segment && state->postmaster_filters && !pids->len)
        return fail(error,
                    "the postmaster with pid %d could not load the library, and runs as before" HINT
                    "it has a system call filter (seccomp), which may be the cause; see its log",
                    pid);
    return state->live->segment ||
           fail(error,
                "cannot attach to the postmaster with pid %d: %s" HINT "try again, or " RESTART,
                pid, reason_for(state, pid));
}

void attach_set_inert(const struct live *live, bool is_inert)
{
    atomic_store(&live->segment->controls.is_inert, is_inert);
    if (is_inert)
        control_reset(live);
}

bool attach_server(struct live *live, const char *library, uint64_t limit_ns,
                   bool allows_unknown_version, struct attachment *result, GError **error)
{
    g_autoptr(GArray) loading = g_array_new(FALSE, FALSE, sizeof(struct loading_process));
    g_autoptr(GHashTable) outcomes = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) core_processes = find_core_processes(&live->server);
    struct process_status postmaster = {0};
    proc_status(live->server.pid, &postmaster);
    struct attach_state state = {.live = live,
                                 .library = library,
                                 .result = result,
                                 .loading = loading,
                                 .outcomes = outcomes,
                                 .core_processes = core_processes,
                                 .postmaster_filters = postmaster.filters};
    uint64_t deadline_ns = now_ns() + limit_ns;
    *result = (struct attachment){0};
    if (!live->segment && !attach_postmaster(&state, deadline_ns, allows_unknown_version, error))
        return false;
    attach_set_inert(live, false);
    if (!live_require_active(live, error) || !live->segment)
        return false;

    /* Processes that start from now on inherit the library from the postmaster. */
    g_autoptr(GArray) children = live_uncovered(live);
    if (children->len && live->segment->was_attached) {
        if (!state.addresses.dlopen && !prepare(&state, error))
            return false;
        try_all(&state, children, deadline_ns);
    }
    if (g_hash_table_size(outcomes))
        g_usleep(CRASH_NOTICE_NS / NS_PER_US);
    if (!check_server_is_up(&state, error))
        return false;
    g_autoptr(GArray) lacking = live_uncovered(live);
    result->left_out = g_array_new(FALSE, FALSE, sizeof(struct left_out));
    for (guint i = 0; i < lacking->len; i++) {
        pid_t pid = g_array_index(lacking, pid_t, i);
        struct left_out left = {
            pid, live->segment->was_attached
                     ? reason_for(&state, pid)
                     : "the library has no free process slot for it; see PG_LOCKSCOPE_SLOTS"};
        g_array_append_val(result->left_out, left);
    }
    return true;
}
