#include "tracer/server/proc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/units.h"

static bool read_file(pid_t pid, const char *name, char **text, gsize *length)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return g_file_get_contents(path, text, length, NULL);
}

static const char *field(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    return line ? line + strlen(label) : "";
}

/* Whether the real, effective and saved ids are not all the same. */
static bool ids_differ(const char *ids)
{
    unsigned real, effective, saved;
    return sscanf(ids, "%u %u %u", &real, &effective, &saved) != 3 || effective != real ||
           saved != real;
}

bool proc_status(pid_t pid, struct process_status *status)
{
    g_autofree char *text = NULL;
    if (!read_file(pid, "status", &text, NULL))
        return false;
    *status = (struct process_status){
        .state = *field(text, "\nState:\t"),
        .parent = (pid_t)strtol(field(text, "\nPPid:\t"), NULL, 10),
        .threads = (int)strtol(field(text, "\nThreads:\t"), NULL, 10),
        .has_shadow_stack = g_str_has_prefix(field(text, "\nx86_Thread_features:\t"), "shstk"),
        .filters = (int)strtol(field(text, "\nSeccomp_filters:\t"), NULL, 10)
                       ?: *field(text, "\nSeccomp:\t") == '2',
        .uid = strtoul(field(text, "\nUid:\t"), NULL, 10),
        .gid = strtoul(field(text, "\nGid:\t"), NULL, 10),
        .is_set_id = ids_differ(field(text, "\nUid:\t")) || ids_differ(field(text, "\nGid:\t")),
    };
    char *pids = (char *)field(text, "\nNSpid:");
    for (status->inner_pid = pid; *pids == '\t';)
        status->inner_pid = (pid_t)strtol(pids, &pids, 10);
    const char *name = field(text, "Name:\t");
    g_strlcpy(status->name, name, MIN(strcspn(name, "\n") + 1, sizeof status->name));
    return true;
}

bool proc_is_running(pid_t pid)
{
    struct process_status status;
    return proc_status(pid, &status) && !strchr("ZX", status.state);
}

long proc_system_call(pid_t pid, uint64_t *argument)
{
    g_autofree char *text = NULL;
    *argument = 0;
    if (!read_file(pid, "syscall", &text, NULL) || !g_ascii_isdigit(*text))
        return -1;
    char *rest;
    long call = strtol(text, &rest, 10);
    *argument = strtoull(rest, NULL, 16);
    return call;
}

char **proc_arguments(pid_t pid)
{
    gsize length = 0;
    g_autofree char *text = NULL;
    read_file(pid, "cmdline", &text, &length);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    for (gsize at = 0; text && at < length; at += strlen(text + at) + 1)
        if (text[at])
            g_strv_builder_add(arguments, text + at);
    return g_strv_builder_end(arguments);
}

GArray *proc_children(pid_t pid)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autofree char *name = g_strdup_printf("task/%d/children", pid), *text = NULL;
    read_file(pid, name, &text, NULL);
    char *at = text;
    for (pid_t child; at && (child = (pid_t)strtol(at, &at, 10));)
        g_array_append_val(pids, child);
    return pids;
}

/* /proc/PID/stat counts in clock ticks, which are too coarse for a slice of `compare`. */
uint64_t proc_cpu_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec used = {0};
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &used);
    return used.tv_sec * NS_PER_S + used.tv_nsec;
}

bool proc_reaped_cpu_ns(pid_t pid, uint64_t *ns)
{
    enum { STATE = 1, CHILDREN_USER = 14, CHILDREN_SYSTEM, FIELDS };
    g_autofree char *text = NULL;
    if (!read_file(pid, "stat", &text, NULL))
        return false;
    g_auto(GStrv) fields = g_strsplit(strrchr(text, ')') ?: "", " ", FIELDS + 1);
    if (g_strv_length(fields) < FIELDS || *fields[STATE] == 'Z')
        return false;
    *ns =
        (strtoull(fields[CHILDREN_USER], NULL, 10) + strtoull(fields[CHILDREN_SYSTEM], NULL, 10)) *
        (NS_PER_S / sysconf(_SC_CLK_TCK));
    return true;
}

bool proc_clock_offset_ns(pid_t pid, uint64_t *ns)
{
    g_autofree char *text = NULL;
    long long seconds, nanoseconds;
    if (!read_file(pid, "timens_offsets", &text, NULL) ||
        sscanf(field(text, "monotonic"), "%lld %lld", &seconds, &nanoseconds) != 2)
        return false;
    *ns = (uint64_t)seconds * NS_PER_S + nanoseconds;
    return true;
}

GArray *proc_all(void)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        pid_t pid = (pid_t)strtol(name, NULL, 10);
        if (pid > 0)
            g_array_append_val(pids, pid);
    }
    return pids;
}

pid_t proc_find_child(pid_t parent, const char *name)
{
    g_autoptr(GArray) pids = proc_all();
    for (guint i = 0; i < pids->len; i++) {
        struct process_status status;
        pid_t pid = g_array_index(pids, pid_t, i);
        if (proc_status(pid, &status) && status.parent == parent &&
            (!name || strcmp(status.name, name) == 0))
            return pid;
    }
    return 0;
}

bool proc_mapping_at(int maps, uint64_t address, struct mapping *mapping)
{
    FILE *lines = fdopen(maps, "r");
    g_autofree char *line = NULL;
    size_t size = 0;
    bool is_found = false;
    *mapping = (struct mapping){0};
    while (lines && !is_found && getline(&line, &size, lines) > 0) {
        enum { RANGE, RIGHTS, OFFSET, DEVICE, INODE, PATH, FIELDS };
        g_auto(GStrv) fields = g_strsplit(line, " ", FIELDS);
        if (g_strv_length(fields) < FIELDS)
            continue;
        char *dash;
        uint64_t start = strtoull(fields[RANGE], &dash, 16),
                 inode = strtoull(fields[INODE], NULL, 10);
        if (inode != mapping->inode)
            mapping->file_start = start - strtoull(fields[OFFSET], NULL, 16);
        mapping->inode = inode;
        g_strlcpy(mapping->path, g_strstrip(fields[PATH]), sizeof mapping->path);
        is_found = address >= start && address < strtoull(dash + 1, NULL, 16);
    }
    if (lines)
        fclose(lines);
    return is_found && mapping->inode;
}
