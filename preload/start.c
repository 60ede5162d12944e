/*
 * What happens when the library is loaded: it creates the segment (process.c), looks up what it
 * needs of the server (postgres.c), and installs the hooks (patch/install.c).
 * docs/internals.md gives the files that a wait crosses from then on.
 */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "preload/hooks/hooks.h"
#include "preload/hooks/lwlock.h"
#include "preload/hooks/statement.h"
#include "preload/patch/saved_plan.h"
#include "preload/patch/self_check.h"
#include "preload/strategies/own_attempt.h"
#include "preload/waits/lock_object.h"
#include "preload/waits/names.h"
#include "preload/waits/stack.h"

/* clang-format off */
static const struct hook *const hooks[] = {
    spinlock_hooks, lwlock_hooks, wakeup_hooks, lock_manager_hooks, shared_memory_hooks,
    statement_hooks, checkpoint_hooks, system_call_hooks, name_hooks, children_hooks, stack_hooks,
    NULL};
/* clang-format on */

static enum role role;

/* To the server's log, and to `status`. */
static void report_problem(const char *consequence, const char *cause)
{
    fprintf(stderr, "pg_lockscope: %s: %s\n", consequence, cause);
    if (self.segment)
        snprintf(self.segment->notice, sizeof self.segment->notice, "%s", cause);
}

static void choose_strategies(struct segment *segment)
{
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        const char *name = getenv(strategy_families[family].variable);
        if (!name || !*name)
            continue;
        enum strategy strategy = strategy_by_name(family, name);
        if (strategy == STRATEGY_COUNT)
            report_problem(
                "using stock",
                reason("%s=%.40s is not a strategy; `pg_lockscope set --help` lists them",
                       strategy_families[family].variable, name));
        else if (strategy_needs_own_attempt(family, strategy) && *segment->own_attempt_refusal)
            report_problem("using stock",
                           reason("the LWLock strategy %s is refused: %s",
                                  strategies[strategy].name, segment->own_attempt_refusal));
        else
            settings_change(segment, &segment->settings.by_family[family],
                            (struct setting){strategy, NO_STRATEGY, 0});
    }
}

static const char *check_unknown_version(void)
{
    note_blind_spots(BLIND_UNKNOWN_VERSION);
    if (role != ROLE_CHILD)
        return self_check_version();
    postgres.version.exclusive_bit = saved_plan.exclusive_bit;
    return NULL;
}

/* A child leaves the segment's header as its postmaster wrote it. */
static const char *activate(void)
{
    bool is_child = role == ROLE_CHILD;
    const char *refusal = is_child ? saved_plan_read() ?: segment_join() : segment_create();
    if (refusal)
        return refusal;
    struct segment *segment = self.segment;
    refusal = postgres_resolve(role);
    if (!is_child) {
        snprintf(segment->server_version, sizeof segment->server_version, "%s",
                 postgres.version_text);
        segment->was_attached = role == ROLE_POSTMASTER;
    }
    if (!refusal && postgres.version.is_unknown)
        refusal = check_unknown_version();
    if (!refusal)
        refusal = stack_start();
    if (!refusal && !children_prepare())
        refusal = "out of memory";
    if (refusal)
        return refusal;
    const char *failed_check = is_child ? NULL : own_attempt_start();
    if (failed_check)
        snprintf(segment->own_attempt_refusal, sizeof segment->own_attempt_refusal, "%s",
                 failed_check);
    return hooks_install(hooks, role);
}

static void finish_start(void)
{
    stack_warm_up();
    names_prepare();
    lock_objects_start();
    lock_manager_start();
    children_start(role);
    /* Some children have detached from the shared memory that names extensions' tranches. */
    if (role == ROLE_CHILD) {
        if (!postgres.version.is_unknown)
            statement_adopt();
        return;
    }
    /* To ask for a tranche that does not exist may be an error in another version. */
    if (!postgres.version.is_unknown)
        names_start();
    lwlock_hooks_start();
    if (role == ROLE_NEW_SERVER)
        choose_strategies(self.segment);
    else if (!postgres.version.is_unknown)
        shared_memory_find_structures();
    /* The postmaster's loop reports no wait event, and would count as CPU time. */
    POKE(self.slot->session_state, SESSION_IDLE);
    atomic_store(&self.segment->active, true);
}

static bool has_system_call_filter(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    bool is_unfiltered = false;
    for (char line[256]; status && !is_unfiltered && fgets(line, sizeof line, status);)
        is_unfiltered = strcmp(line, "Seccomp:\t0\n") == 0;
    if (status)
        fclose(status);
    return !is_unfiltered;
}

/* Makes every system call that the library will. The result tells whether a segment can be made. */
static void try_system_calls(struct dry_run *run)
{
    run->step = "creating its shared segment";
    run->result = !segment_create();
    run->step = "loading its libraries and patching the server";
    if (activate())
        return;
    finish_start();
    run->step = "sched_yield";
    sched_yield();
    run->step = "getrusage";
    getrusage(RUSAGE_THREAD, &(struct rusage){0});
    run->step = "reading /proc";
    if (role == ROLE_POSTMASTER)
        memfd_of_parent(SEGMENT_NAME, O_RDONLY);
}

/* A filter may kill for any call that PostgreSQL does not make itself. Children inherit it. */
static const char *check_system_call_filter(void)
{
    if (role == ROLE_CHILD || !has_system_call_filter())
        return NULL;
    struct dry_run run = dry_run(try_system_calls);
    if (run.has_passed)
        return NULL;
    /* The segment is created only so that `status` can give the reason. */
    if (run.result)
        segment_create();
    return reason(
        "a system call filter, such as systemd's SystemCallFilter, stops the library at %s",
        run.step);
}

static int find_first_copy(struct dl_phdr_info *module, size_t size, void *is_ours)
{
    (void)size;
    if (strcmp(basename(module->dlpi_name), "libpg_lockscope.so") != 0)
        return 0;
    *(bool *)is_ours = module->dlpi_addr == (uintptr_t)library_start;
    return 1;
}

/* A second copy of the library, as when another installation attaches, must do nothing. */
static bool is_first_copy(void)
{
    bool is_ours = true;
    dl_iterate_phdr(find_first_copy, &is_ours);
    return is_ours;
}

/* glibc passes the program's arguments to constructors. */
__attribute__((constructor)) static void start(int argc, char **argv)
{
    int caller_errno = errno;
    role = postgres_role(argc, argv);
    if (role != ROLE_NONE && is_first_copy()) {
        const char *refusal = check_system_call_filter() ?: activate();
        if (refusal)
            report_problem(role == ROLE_CHILD ? "this process runs without hooks"
                                              : "the server runs without hooks",
                           refusal);
        else
            finish_start();
    }
    errno = caller_errno;
}
