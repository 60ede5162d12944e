/*
 * A postmaster takes any child that fails for a crashed backend, and restarts the cluster. It never
 * sees the child of a dry run: we reap it before the postmaster runs again, since the library is
 * loaded either before main() or with every signal blocked.
 */
#include "preload/patch/self_check.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/postgres.h"
#include "preload/process.h"

#define TIME_LIMIT_S 3
#define TEST_TRANCHE 1
#define GUARD_BYTES 256

/* Passed in every other argument, so that a function with a new one is likely to fail. */
#define POISON ((uintptr_t)-4099)

static void isolate_child(void)
{
    /* A core dump would hold all of the server's shared memory. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t all_but_alarm;
    sigfillset(&all_but_alarm);
    sigdelset(&all_but_alarm, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &all_but_alarm, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = TIME_LIMIT_S}, NULL);
    close(STDERR_FILENO);
    /* Otherwise an error would make the child remove the postmaster's files and shared memory. */
    void (*forget_exit_callbacks)(void) = dlsym(RTLD_DEFAULT, "on_exit_reset");
    if (!forget_exit_callbacks)
        _exit(0);
    forget_exit_callbacks();
}

struct dry_run dry_run(void (*job)(struct dry_run *run))
{
    struct dry_run outcome = {.step = "starting a child process"};
    struct dry_run *run =
        mmap(NULL, sizeof *run, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (run == MAP_FAILED)
        return outcome;
    *run = outcome;
    pid_t child = fork();
    if (child == 0) {
        isolate_child();
        job(run);
        run->has_passed = true;
        _exit(0);
    }
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    outcome = *run;
    munmap(run, sizeof *run);
    return outcome;
}

/* The version check's dry run. Its result is the exclusive bit of an LWLock's state. */
static struct dry_run *outcome;

static uintptr_t call_with(const char *name, uintptr_t first, uintptr_t second, uintptr_t third,
                           uintptr_t fourth)
{
    uintptr_t (*function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t) =
        dlsym(RTLD_DEFAULT, name);
    outcome->step = name;
    if (!function)
        _exit(0);
    return function(first, second, third, fourth, POISON, POISON);
}

/* CALL(name, argument...) gives the low byte of the result, which is all of a bool. */
#define CALL_FOUR(name, first, second, third, fourth, ...)                                         \
    (uint8_t) call_with(name, (uintptr_t)(first), (uintptr_t)(second), (uintptr_t)(third),         \
                        (uintptr_t)(fourth))
#define CALL(...) CALL_FOUR(__VA_ARGS__, POISON, POISON, POISON, POISON)

static void expect(bool condition)
{
    if (!condition)
        _exit(0);
}

static struct {
    struct lwlock lock;
    uint8_t room_to_grow[GUARD_BYTES];
} lwlock;
static uint32_t free_state;

static void expect_free(void)
{
    expect(lwlock.lock.state == free_state && !postgres.holds_lwlock(&lwlock.lock));
}

static void try_taking(const char *name, enum lock_mode mode)
{
    struct lwlock *lock = &lwlock.lock;
    expect(CALL(name, lock, mode) && postgres.holds_lwlock(lock));
    uint32_t added = lock->state - free_state;
    if (mode == MODE_EXCLUSIVE && !outcome->result)
        outcome->result = added;
    expect(added == (mode == MODE_SHARED ? 1 : outcome->result));
    expect(mode == MODE_SHARED ||
           (added > 1 && __builtin_popcount(added) == 1 && !(free_state & (2 * added - 1))));
    expect(!CALL("LWLockConditionalAcquire", lock, MODE_EXCLUSIVE));
    (void)CALL("LWLockRelease", lock);
    expect_free();
}

static void try_lwlocks(void)
{
    struct lwlock *lock = &lwlock.lock;
    (void)CALL("LWLockInitialize", lock, TEST_TRANCHE);
    expect(lock->tranche == TEST_TRANCHE);
    free_state = lock->state;
    outcome->step = "GetLWLockIdentifier";
    expect(strlen(postgres_tranche_name(TEST_TRANCHE)) > 0);
    for (enum lock_mode mode = MODE_EXCLUSIVE; mode <= MODE_SHARED; mode++) {
        try_taking("LWLockAcquire", mode);
        try_taking("LWLockConditionalAcquire", mode);
        try_taking("LWLockAcquireOrWait", mode);
    }

    uint64_t variable = 0, seen = 0;
    (void)CALL("LWLockAcquire", lock, MODE_EXCLUSIVE);
    (void)CALL("LWLockUpdateVar", lock, &variable, 1);
    expect(variable == 1);
    expect(!CALL("LWLockWaitForVar", lock, &variable, 0, &seen) && seen == 1);
    (void)CALL("LWLockReleaseClearVar", lock, &variable, 2);
    expect(variable == 2);
    expect_free();

    (void)CALL("LWLockAcquire", lock, MODE_EXCLUSIVE);
    (void)CALL("LWLockReleaseAll", POISON);
    expect_free();
}

static void try_spinlocks(void)
{
    uint64_t word = 0;
    expect(CALL("s_lock", &word, __FILE__, __LINE__, __func__) == 0 && word == 1);

    static const struct guarded_status {
        struct spin_status status;
        uint8_t guard[GUARD_BYTES];
    } fresh = {.status = {.file = __FILE__, .line = __LINE__, .function = __func__}};
    struct guarded_status tried = fresh;
    (void)CALL("perform_spin_delay", &tried);
    expect(tried.status.spins == 1 && tried.status.delays == 0);
    tried.status.spins = INT_MAX - 1;
    (void)CALL("perform_spin_delay", &tried);
    expect(tried.status.spins == 0 && tried.status.delays == 1 && tried.status.delay_us > 0);
    (void)CALL("finish_spin_delay", &tried);
    expect(tried.status.file == fresh.status.file && tried.status.line == fresh.status.line &&
           tried.status.function == fresh.status.function &&
           memcmp(tried.guard, fresh.guard, sizeof fresh.guard) == 0);
}

static void try_all(struct dry_run *run)
{
    outcome = run;
    try_lwlocks();
    try_spinlocks();
}

const char *self_check_version(void)
{
    struct dry_run run = dry_run(try_all);
    postgres.version.exclusive_bit = run.result;
    return run.has_passed ? NULL
                          : reason("PostgreSQL %s is unknown, and fails the self-check at %s",
                                   postgres.version_text, run.step);
}
