#include "tracer/server/cpu_time.h"

#include <time.h>

#include "common/units.h"
#include "tracer/server/proc.h"

#define READ_TRIES 3

/* Unlike /proc/PID/stat, which counts in ticks, this can tell short slices apart. */
static uint64_t own_cpu_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec used = {0};
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &used);
    return used.tv_sec * NS_PER_S + used.tv_nsec;
}

bool server_cpu_ns(const struct server *server, uint64_t *ns)
{
    uint64_t before, after;
    if (!proc_reaped_cpu_ns(server->pid, &after))
        return false;
    /* A child that is reaped in between would be counted twice, or not at all. */
    int tries = 0;
    do {
        *ns = (before = after) + own_cpu_ns(server->pid);
        g_autoptr(GArray) pids = proc_children(server->pid);
        for (guint i = 0; i < pids->len; i++)
            *ns += own_cpu_ns(g_array_index(pids, pid_t, i));
    } while (proc_reaped_cpu_ns(server->pid, &after) && after != before && ++tries < READ_TRIES);
    return true;
}
