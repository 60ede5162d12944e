/* Times lock operations from inside a backend, on a lock that no other process uses. */
#include "postgres.h"

#include <dlfcn.h>
#include <time.h>

#include "fmgr.h"
#include "miscadmin.h"
#include "storage/lwlock.h"
#include "storage/proc.h"

PG_MODULE_MAGIC;

#define BATCHES 21
#define WAITS_PER_BURST 250

static LWLock lock;
static uint32 held_state;

static double clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void reset_lock(void)
{
    LWLockInitialize(&lock, LWTRANCHE_PARALLEL_APPEND);
}

static int compare_doubles(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* The median over batches, which a preemption does not move. */
static double median_ns(void (*run)(int count), int count)
{
    double batches[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        double start = clock_ns();
        run(count);
        batches[i] = (clock_ns() - start) / count;
        /* Lets a recorder catch up. */
        pg_usleep(1000);
    }
    qsort(batches, BATCHES, sizeof *batches, compare_doubles);
    return batches[BATCHES / 2];
}

static void take_and_release(int count)
{
    while (count-- > 0) {
        LWLockAcquire(&lock, LW_EXCLUSIVE);
        LWLockRelease(&lock);
    }
}

PG_FUNCTION_INFO_V1(bench_pair_ns);
Datum bench_pair_ns(PG_FUNCTION_ARGS)
{
    reset_lock();
    PG_RETURN_FLOAT8(median_ns(take_and_release, PG_GETARG_INT32(0)));
}

/* All that the holder's release would have done for us. */
static void wake_at_once(void)
{
    reset_lock();
    MyProc->lwWaitLink = (proclist_node){0};
    MyProc->lwWaiting = 0;
}

static void wait_here(int count)
{
    static void (**instead_of_sleep)(void);
    if (!instead_of_sleep) {
        instead_of_sleep = dlsym(RTLD_DEFAULT, "bench_instead_of_sleep");
        if (!instead_of_sleep)
            elog(ERROR, "no_sleep.so is not preloaded");
    }
    *instead_of_sleep = wake_at_once;
    while (count-- > 0) {
        pg_atomic_write_u32(&lock.state, held_state);
        LWLockAcquire(&lock, LW_EXCLUSIVE);
        LWLockRelease(&lock);
    }
    *instead_of_sleep = NULL;
}

static int extra_frames;

/* NOLINTNEXTLINE(misc-no-recursion): the frames are the point */
static pg_noinline void descend(int frames, int count)
{
    if (frames > 0)
        descend(frames - 1, count);
    else
        wait_here(count);
}

static void wait_below(int count)
{
    descend(extra_frames, count);
}

static void prepare_to_wait(int frames)
{
    extra_frames = frames;
    reset_lock();
    LWLockAcquire(&lock, LW_EXCLUSIVE);
    held_state = pg_atomic_read_u32(&lock.state);
    LWLockRelease(&lock);
    wait_below(0);
}

PG_FUNCTION_INFO_V1(bench_wait_ns);
Datum bench_wait_ns(PG_FUNCTION_ARGS)
{
    prepare_to_wait(PG_GETARG_INT32(0));
    PG_RETURN_FLOAT8(median_ns(wait_below, WAITS_PER_BURST));
}

PG_FUNCTION_INFO_V1(bench_first_wait_ns);
Datum bench_first_wait_ns(PG_FUNCTION_ARGS)
{
    prepare_to_wait(PG_GETARG_INT32(0));
    double start = clock_ns();
    wait_below(1);
    PG_RETURN_FLOAT8(clock_ns() - start);
}

/* Waits at a steady rate for some seconds, and returns how often. */
PG_FUNCTION_INFO_V1(bench_wait_at_rate);
Datum bench_wait_at_rate(PG_FUNCTION_ARGS)
{
    double per_ns = PG_GETARG_FLOAT8(0) / 1e9, duration_ns = PG_GETARG_FLOAT8(1) * 1e9;
    int64 waits = 0;
    prepare_to_wait(0);
    for (double start = clock_ns(), now = start; now - start < duration_ns; now = clock_ns()) {
        double early_ns = (double)waits / per_ns - (now - start);
        if (early_ns > 0)
            pg_usleep((long)(early_ns / 1000));
        wait_below(WAITS_PER_BURST);
        waits += WAITS_PER_BURST;
        CHECK_FOR_INTERRUPTS();
    }
    PG_RETURN_INT64(waits);
}
