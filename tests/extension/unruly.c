/* See unruly.sql. */
#include "postgres.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fmgr.h"
#include "storage/lwlock.h"
#include "storage/pg_sema.h"
#include "storage/spin.h"
#include "utils/memutils.h"

PG_MODULE_MAGIC;

#define FUNCTION(name)                                                                             \
    PG_FUNCTION_INFO_V1(name);                                                                     \
    Datum name(PG_FUNCTION_ARGS)

FUNCTION(unruly_fork)
{
    for (int i = 0; i < PG_GETARG_INT32(0); i++) {
        pid_t child = fork();
        if (child == 0) {
            if (i % 2)
                execl("/bin/true", "true", NULL);
            _exit(0);
        }
        waitpid(child, NULL, 0);
    }
    PG_RETURN_VOID();
}

/* The server's signal handlers must go on running in its own thread. */
static pthread_t start_thread(void *(*job)(void *), void *argument)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_create(&thread, NULL, job, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

static void *nap(void *unused)
{
    for (;;)
        pg_usleep(1000);
    return NULL;
}

FUNCTION(unruly_nap_in_thread)
{
    start_thread(nap, NULL);
    PG_RETURN_VOID();
}

static volatile bool is_about_to_spin;

static void *spin(void *lock)
{
    is_about_to_spin = true;
    s_lock(lock, __FILE__, __LINE__, __func__);
    return NULL;
}

FUNCTION(unruly_spin_in_thread)
{
    slock_t lock;
    SpinLockInit(&lock);
    SpinLockAcquire(&lock);
    pthread_t thread = start_thread(spin, &lock);
    do
        pg_usleep(5000);
    while (!is_about_to_spin);
    SpinLockRelease(&lock);
    pthread_join(thread, NULL);
    PG_RETURN_VOID();
}

static void *page;
static volatile int faults;

/* Access to `page` is trapped, to count it or to delay it. */
static void delay_and_allow(int signal)
{
    faults++;
    usleep(100);
    mprotect(page, getpagesize(), PROT_READ | PROT_WRITE);
}

static void map_trapped_page(void)
{
    page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = delay_and_allow}, NULL);
}

FUNCTION(unruly_slow_s_lock)
{
    /* Each time that s_lock takes a lock without sleeping, it adds this to its spins per delay. */
    enum { STEP = 100, START = 12, WEIGHT = 16 };
    int most = 0;
    map_trapped_page();
    for (int call = 0; call < PG_GETARG_INT32(0); call++) {
        SpinLockInit((slock_t *)page);
        if (call % 4 == 3)
            mprotect(page, getpagesize(), PROT_NONE);
        set_spins_per_delay(START);
        s_lock(page, __FILE__, __LINE__, __func__);
        int taken = update_spins_per_delay(0) * WEIGHT / STEP;
        most = Max(most, taken);
    }
    PG_RETURN_INT32(most);
}

static void take(LWLock *lock)
{
    LWLockAcquire(lock, LW_EXCLUSIVE);
    LWLockRelease(lock);
}

FUNCTION(unruly_tranches)
{
    for (int i = 0; i < PG_GETARG_INT32(0); i++) {
        LWLock lock;
        LWLockInitialize(&lock, LWLockNewTrancheId());
        take(&lock);
        if (PG_GETARG_BOOL(1)) {
            LWLockRegisterTranche(lock.tranche,
                                  MemoryContextStrdup(TopMemoryContext, psprintf("unruly_%d", i)));
            take(&lock);
        }
    }
    PG_RETURN_VOID();
}

/* The name lies in the trapped page. "extension" is what an unregistered tranche is called. */
FUNCTION(unruly_name_lookups)
{
    LWLock lock;
    LWLockInitialize(&lock, LWLockNewTrancheId());
    map_trapped_page();
    strlcpy(page, PG_GETARG_BOOL(1) ? "unruly_counted" : "extension", getpagesize());
    LWLockRegisterTranche(lock.tranche, page);
    faults = 0;
    for (int i = 0; i < PG_GETARG_INT32(0); i++) {
        mprotect(page, getpagesize(), PROT_NONE);
        take(&lock);
    }
    mprotect(page, getpagesize(), PROT_READ);
    PG_RETURN_INT32(faults);
}

FUNCTION(unruly_wake_after_release)
{
    LWLock lock;
    sem_t follower;
    LWLockInitialize(&lock, LWLockNewTrancheId());
    sem_init(&follower, 0, 0);
    for (int i = 0; i < PG_GETARG_INT32(0); i++) {
        take(&lock);
        PGSemaphoreUnlock((PGSemaphore)&follower);
    }
    PG_RETURN_VOID();
}

FUNCTION(unruly_hold_pgss)
{
    LWLock *lock = &GetNamedLWLockTranche("pg_stat_statements")->lock;
    LWLockAcquire(lock, LW_EXCLUSIVE);
    pg_usleep(PG_GETARG_INT32(0) * 1000L);
    LWLockRelease(lock);
    PG_RETURN_VOID();
}

FUNCTION(unruly_add_filter)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) != 0)
        elog(ERROR, "cannot add a filter: %m");
    PG_RETURN_VOID();
}
