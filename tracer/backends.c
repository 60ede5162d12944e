#include "tracer/backends.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/units.h"

#define READ_TRIES 3

static char *read_proc(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%1$d/task/%1$d/%2$s", pid, name);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

GArray *backends_list(const struct server *server)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autofree char *text = read_proc(server->pid, "children");
    char *at = text;
    for (pid_t pid; (pid = (pid_t)strtol(at, &at, 10));)
        g_array_append_val(pids, pid);
    return pids;
}

/* Unlike /proc/PID/stat, which counts in ticks, this can tell short slices apart. */
static uint64_t own_cpu_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec used = {0};
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &used);
    return used.tv_sec * NS_PER_S + used.tv_nsec;
}

static bool reaped_cpu_ns(pid_t pid, uint64_t *ns)
{
    enum { STATE = 1, CHILDREN_USER = 14, CHILDREN_SYSTEM, FIELDS };
    g_autofree char *text = read_proc(pid, "stat");
    g_auto(GStrv) fields = g_strsplit(strrchr(text, ')') ?: "", " ", FIELDS + 1);
    if (g_strv_length(fields) < FIELDS || *fields[STATE] == 'Z')
        return false;
    *ns =
        (strtoull(fields[CHILDREN_USER], NULL, 10) + strtoull(fields[CHILDREN_SYSTEM], NULL, 10)) *
        (NS_PER_S / sysconf(_SC_CLK_TCK));
    return true;
}

bool backends_cpu_ns(const struct server *server, uint64_t *ns)
{
    uint64_t before, after;
    if (!reaped_cpu_ns(server->pid, &after))
        return false;
    /* A child that is reaped in between would be counted twice, or not at all. */
    int tries = 0;
    do {
        *ns = (before = after) + own_cpu_ns(server->pid);
        g_autoptr(GArray) pids = backends_list(server);
        for (guint i = 0; i < pids->len; i++)
            *ns += own_cpu_ns(g_array_index(pids, pid_t, i));
    } while (reaped_cpu_ns(server->pid, &after) && after != before && ++tries < READ_TRIES);
    return true;
}
