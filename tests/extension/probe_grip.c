/* Holds that last until a test ends them, on several locks: hangs, chains and deadlocks. */
#include "tests/extension/probe.h"

#include "storage/shmem.h"

#define LOCKS 4
#define POLL_US 5000
#define MOST_POLLS 12000

struct grips {
    LWLock locks[LOCKS]; /* of the tranche "lock_grip" */
    pg_atomic_uint32 arrivals, lets_go;
};

static struct grips *attach(void)
{
    bool found;
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    struct grips *grips = ShmemInitStruct("lock_grip", sizeof *grips, &found);
    if (!found) {
        memset(grips, 0, sizeof *grips);
        int tranche = LWLockNewTrancheId();
        for (int i = 0; i < LOCKS; i++)
            LWLockInitialize(&grips->locks[i], tranche);
    }
    LWLockRelease(AddinShmemInitLock);
    LWLockRegisterTranche(grips->locks[0].tranche, "lock_grip");
    return grips;
}

static void await_count(pg_atomic_uint32 *count, uint32 wanted)
{
    for (int polls = 0; pg_atomic_read_u32(count) < wanted && polls < MOST_POLLS; polls++)
        pg_usleep(POLL_US);
}

static KNOWN_FRAME void grip_exclusive(LWLock *lock)
{
    LWLockAcquire(lock, LW_EXCLUSIVE);
}

static KNOWN_FRAME void grip_shared(LWLock *lock)
{
    LWLockAcquire(lock, LW_SHARED);
}

static KNOWN_FRAME void reach_for(LWLock *lock)
{
    LWLockAcquire(lock, LW_EXCLUSIVE);
    LWLockRelease(lock);
}

PG_FUNCTION_INFO_V1(probe_grip);
Datum probe_grip(PG_FUNCTION_ARGS)
{
    struct grips *grips = attach();
    int held = PG_GETARG_INT32(1), wanted = PG_GETARG_INT32(2);
    if (held >= 0)
        (PG_GETARG_BOOL(3) ? grip_shared : grip_exclusive)(&grips->locks[held % LOCKS]);
    pg_atomic_fetch_add_u32(&grips->arrivals, 1);
    await_count(&grips->arrivals, PG_GETARG_INT32(0));
    if (wanted >= 0)
        reach_for(&grips->locks[wanted % LOCKS]);
    else
        await_count(&grips->lets_go, 1);
    if (held >= 0)
        LWLockRelease(&grips->locks[held % LOCKS]);
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(probe_let_go);
Datum probe_let_go(PG_FUNCTION_ARGS)
{
    pg_atomic_write_u32(&attach()->lets_go, 1);
    PG_RETURN_VOID();
}
