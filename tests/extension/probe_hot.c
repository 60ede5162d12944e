/* Many short holds, around counters that go wrong unless the lock excludes. */
#include "tests/extension/probe.h"

#include "miscadmin.h"

/* Widens the window in which a second holder would do damage. */
#define DAWDLE_TURNS 20

static void dawdle(void)
{
    for (volatile int turn = 0; turn < DAWDLE_TURNS; turn++)
        continue;
}

static void increment(struct guarded_counter *counter)
{
    int64 next = counter->second + 1;
    counter->first = next;
    dawdle();
    counter->second = next;
}

static KNOWN_FRAME void count_lwlock(struct probe *probe)
{
    LWLockAcquire(&probe->lwlock, LW_EXCLUSIVE);
    increment(&probe->lwlock_counter);
    LWLockRelease(&probe->lwlock);
}

static KNOWN_FRAME void count_spinlock(struct probe *probe)
{
    SpinLockAcquire(&probe->spinlock);
    increment(&probe->spinlock_counter);
    SpinLockRelease(&probe->spinlock);
}

static const struct kind {
    const char *name;
    void (*count)(struct probe *);
    size_t counter_offset;
} kinds[] = {
    {"lwlock", count_lwlock, offsetof(struct probe, lwlock_counter)},
    {"spinlock", count_spinlock, offsetof(struct probe, spinlock_counter)},
};

PG_FUNCTION_INFO_V1(probe_count);
Datum probe_count(PG_FUNCTION_ARGS)
{
    const struct kind *kind = PROBE_CHOOSE(kinds, 0);
    struct probe *probe = probe_attach();
    for (int32 holds = PG_GETARG_INT32(1); holds > 0; holds--) {
        kind->count(probe);
        CHECK_FOR_INTERRUPTS();
    }
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(probe_counter);
Datum probe_counter(PG_FUNCTION_ARGS)
{
    const struct kind *kind = PROBE_CHOOSE(kinds, 0);
    const struct guarded_counter *counter = (void *)((char *)probe_attach() + kind->counter_offset);
    PG_RETURN_INT64(counter->second);
}

PG_FUNCTION_INFO_V1(probe_read);
Datum probe_read(PG_FUNCTION_ARGS)
{
    struct probe *probe = probe_attach();
    for (int32 holds = PG_GETARG_INT32(0); holds > 0; holds--) {
        LWLockAcquire(&probe->lwlock, LW_SHARED);
        int64 second = probe->lwlock_counter.second;
        dawdle();
        if (probe->lwlock_counter.first != second)
            elog(ERROR, "a writer ran beside a shared holder");
        LWLockRelease(&probe->lwlock);
        CHECK_FOR_INTERRUPTS();
    }
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(probe_fail_holding);
Datum probe_fail_holding(PG_FUNCTION_ARGS)
{
    struct probe *probe = probe_attach();
    for (int32 hold = 0; hold < PG_GETARG_INT32(0); hold++)
        LWLockAcquire(&probe->lwlock, LW_SHARED);
    elog(ERROR, "failing with %d holds", PG_GETARG_INT32(0));
}
