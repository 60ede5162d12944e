/* The extension's shared state. */
#include "tests/extension/probe.h"

#include "miscadmin.h"
#include "storage/shmem.h"
#include "utils/builtins.h"

PG_MODULE_MAGIC;

struct probe *probe_attach(void)
{
    static struct probe *probe;
    if (probe)
        return probe;

    bool found;
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    probe = ShmemInitStruct("lock_probe", sizeof *probe, &found);
    if (!found) {
        memset(probe, 0, sizeof *probe);
        LWLockInitialize(&probe->lwlock, LWLockNewTrancheId());
        SpinLockInit(&probe->spinlock);
    }
    LWLockRelease(AddinShmemInitLock);
    LWLockRegisterTranche(probe->lwlock.tranche, "lock_probe");
    return probe;
}

const void *probe_choose(const void *table, size_t rows, size_t row_size, const text *name)
{
    const char *wanted = text_to_cstring(name);
    for (size_t i = 0; i < rows; i++) {
        const void *row = (const char *)table + i * row_size;
        if (strcmp(*(const char *const *)row, wanted) == 0)
            return row;
    }
    elog(ERROR, "lock_probe does not know \"%s\"", wanted);
}

/* Unlike pg_backend_pid(), this can run in a parallel worker. */
PG_FUNCTION_INFO_V1(probe_pid);
Datum probe_pid(PG_FUNCTION_ARGS)
{
    PG_RETURN_INT32(MyProcPid);
}
