/*
 * One long hold, and timed waits for it.
 *
 * The holder takes the lock and sets `held`. A waiter that sees it counts itself in `arrivals` and
 * goes for the lock. The hold's time starts when all have arrived, so the sessions may start in
 * either order and as late as a busy machine makes them.
 */
#include "tests/extension/probe.h"

#include <time.h>

#include "miscadmin.h"
#include "storage/buf_internals.h"
#include "storage/proclist.h"

#define NS_PER_MS INT64CONST(1000000)
#define MEETING_TIMEOUT_NS (30000 * NS_PER_MS)
#define POLL_US 500

static int64 now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

/* Sleeps a moment, and tells whether the deadline is still ahead. */
static bool nap_before(int64 deadline_ns)
{
    pg_usleep(POLL_US);
    return now_ns() < deadline_ns;
}

/* The last buffer, which a new cluster has not used yet. */
static BufferDesc *spare_buffer(void)
{
    return GetBufferDescriptor(NBuffers - 1);
}

struct hold {
    struct probe *probe;
    int64 duration_ns;
    uint32 waiters;
};

/* The server's own code knows nothing of `arrivals`, but shows in its lock's queue. */
static uint32 count_arrivals(struct probe *probe)
{
    if (LWLockHeldByMe(CheckpointerCommLock))
        return !proclist_is_empty(&CheckpointerCommLock->waiters);
    if (LWLockHeldByMe(XidGenLock))
        return !proclist_is_empty(&XidGenLock->waiters);
    return pg_atomic_read_u32(&probe->arrivals);
}

static void keep_holding(const struct hold *hold)
{
    struct probe *probe = hold->probe;
    probe->held = true;
    int64 deadline_ns = now_ns() + MEETING_TIMEOUT_NS;
    while (count_arrivals(probe) < hold->waiters && nap_before(deadline_ns))
        continue;
    deadline_ns = now_ns() + hold->duration_ns;
    while (nap_before(deadline_ns))
        continue;
    probe->held = false;
    pg_atomic_write_u32(&probe->arrivals, 0);
}

static KNOWN_FRAME void hold_exclusive(const struct hold *hold)
{
    LWLockAcquire(&hold->probe->lwlock, LW_EXCLUSIVE);
    keep_holding(hold);
    LWLockRelease(&hold->probe->lwlock);
}

static KNOWN_FRAME void hold_shared(const struct hold *hold)
{
    LWLockAcquire(&hold->probe->lwlock, LW_SHARED);
    keep_holding(hold);
    LWLockRelease(&hold->probe->lwlock);
}

static KNOWN_FRAME void hold_checkpointer(const struct hold *hold)
{
    LWLockAcquire(CheckpointerCommLock, LW_EXCLUSIVE);
    keep_holding(hold);
    LWLockRelease(CheckpointerCommLock);
}

static KNOWN_FRAME void hold_xid(const struct hold *hold)
{
    LWLockAcquire(XidGenLock, LW_EXCLUSIVE);
    keep_holding(hold);
    LWLockRelease(XidGenLock);
}

static KNOWN_FRAME void hold_spinlock(const struct hold *hold)
{
    SpinLockAcquire(&hold->probe->spinlock);
    keep_holding(hold);
    SpinLockRelease(&hold->probe->spinlock);
}

static KNOWN_FRAME void hold_buffer_header(const struct hold *hold)
{
    uint32 state = LockBufHdr(spare_buffer());
    keep_holding(hold);
    UnlockBufHdr(spare_buffer(), state);
}

PG_FUNCTION_INFO_V1(probe_hold);
Datum probe_hold(PG_FUNCTION_ARGS)
{
    static const struct holder {
        const char *name;
        void (*hold)(const struct hold *);
    } holders[] = {
        {"exclusive", hold_exclusive},         {"shared", hold_shared},
        {"checkpointer", hold_checkpointer},   {"spinlock", hold_spinlock},
        {"buffer_header", hold_buffer_header}, {"xid", hold_xid},
    };
    const struct holder *holder = PROBE_CHOOSE(holders, 0);
    holder->hold(
        &(struct hold){probe_attach(), PG_GETARG_INT32(1) * NS_PER_MS, PG_GETARG_INT32(2)});
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(probe_hold_spinlock_at);
Datum probe_hold_spinlock_at(PG_FUNCTION_ARGS)
{
    struct probe *probe = probe_attach();
    slock_t *lock = (slock_t *)((char *)probe + PG_GETARG_INT64(0));
    SpinLockAcquire(lock);
    keep_holding(&(struct hold){probe, PG_GETARG_INT32(1) * NS_PER_MS, 0});
    SpinLockRelease(lock);
    PG_RETURN_VOID();
}

static void await_holder(const struct probe *probe)
{
    int64 deadline_ns = now_ns() + MEETING_TIMEOUT_NS;
    while (!probe->held) {
        CHECK_FOR_INTERRUPTS();
        if (!nap_before(deadline_ns))
            elog(ERROR, "nobody called probe_hold()");
    }
}

PG_FUNCTION_INFO_V1(probe_await_holder);
Datum probe_await_holder(PG_FUNCTION_ARGS)
{
    await_holder(probe_attach());
    PG_RETURN_VOID();
}

/* Each of these returns the time at which its wait ended: a release may give the CPU away. */

static int64 release_lwlock(struct probe *probe)
{
    int64 acquired_ns = now_ns();
    LWLockRelease(&probe->lwlock);
    return acquired_ns;
}

static KNOWN_FRAME int64 wait_exclusive(struct probe *probe)
{
    LWLockAcquire(&probe->lwlock, LW_EXCLUSIVE);
    return release_lwlock(probe);
}

static KNOWN_FRAME int64 wait_shared(struct probe *probe)
{
    LWLockAcquire(&probe->lwlock, LW_SHARED);
    return release_lwlock(probe);
}

static KNOWN_FRAME int64 wait_acquire_or_wait(struct probe *probe)
{
    return LWLockAcquireOrWait(&probe->lwlock, LW_EXCLUSIVE) ? release_lwlock(probe) : now_ns();
}

static KNOWN_FRAME int64 wait_for_var(struct probe *probe)
{
    uint64 changed;
    LWLockWaitForVar(&probe->lwlock, &probe->lwlock_variable, 0, &changed);
    return now_ns();
}

static KNOWN_FRAME int64 wait_spinlock(struct probe *probe)
{
    SpinLockAcquire(&probe->spinlock);
    SpinLockRelease(&probe->spinlock);
    return now_ns();
}

static KNOWN_FRAME int64 wait_buffer_header(struct probe *probe)
{
    uint32 state = LockBufHdr(spare_buffer());
    UnlockBufHdr(spare_buffer(), state);
    return now_ns();
}

PG_FUNCTION_INFO_V1(probe_wait);
Datum probe_wait(PG_FUNCTION_ARGS)
{
    static const struct path {
        const char *name;
        int64 (*wait)(struct probe *);
    } paths[] = {
        {"exclusive", wait_exclusive},
        {"shared", wait_shared},
        {"acquire_or_wait", wait_acquire_or_wait},
        {"for_var", wait_for_var},
        {"spinlock", wait_spinlock},
        {"buffer_header", wait_buffer_header},
    };
    const struct path *path = PROBE_CHOOSE(paths, 0);
    struct probe *probe = probe_attach();
    await_holder(probe);
    pg_atomic_fetch_add_u32(&probe->arrivals, 1);
    int64 start_ns = now_ns();
    PG_RETURN_INT64(path->wait(probe) - start_ns);
}
