#include "tracer/server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/magic.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "tracer/server/proc.h"

#define READ_TRIES 3

void server_access_files(const struct server *server)
{
    static gid_t own_groups[NGROUPS_MAX];
    static int own_count;
    if (geteuid() != 0)
        return;
    int cause = errno;
    if (server)
        own_count = getgroups(NGROUPS_MAX, own_groups);
    if (own_count > 0)
        setgroups(server ? 0 : own_count, own_groups);
    setfsgid(server ? server->gid : getegid());
    setfsuid(server ? server->uid : 0);
    errno = cause;
}

/* Opening a device can have side effects, and opening a FIFO would unblock its writer. */
static int reopen_if_plain(int place, int flags)
{
    struct stat status;
    if (fstat(place, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
        errno = EINVAL;
        return -1;
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", place);
    return open(path, (flags & ~O_NOFOLLOW) | O_CLOEXEC | O_NONBLOCK);
}

int server_open(const struct server *server, const char *name, int flags)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", server->pid, name);
    server_access_files(server);
    int place = open(path, O_PATH | O_CLOEXEC | (flags & O_NOFOLLOW));
    int file = place < 0 ? -1 : reopen_if_plain(place, flags);
    server_access_files(NULL);
    if (place >= 0)
        close(place);
    return file;
}

char *server_read_link(const struct server *server, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", server->pid, name);
    server_access_files(server);
    char *target = g_file_read_link(path, NULL);
    server_access_files(NULL);
    return target;
}

int server_open_proc(const struct server *server)
{
    struct process_status status;
    if (!proc_status(server->pid, &status))
        return -1;
    if (status.inner_pid == server->pid)
        return open("/proc", O_PATH | O_CLOEXEC);
    /* A container can mount anything at /proc, so check that it is the right procfs. */
    int proc = server_open(server, "root/proc", O_PATH | O_NOFOLLOW);
    struct statfs type;
    g_autofree char *stat_file = g_strdup_printf("%d/stat", status.inner_pid);
    struct stat file;
    if (fstatfs(proc, &type) == 0 && type.f_type == PROC_SUPER_MAGIC &&
        fstatat(proc, stat_file, &file, 0) == 0 && file.st_uid == server->uid)
        return proc;
    close(proc);
    return -1;
}

bool server_has_process(const struct server *server, pid_t pid)
{
    /* The kernel gives these files to root once a process has gained privileges or capabilities. */
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    struct stat file;
    struct process_status status;
    return proc_status(pid, &status) && (pid == server->pid || status.parent == server->pid) &&
           status.uid == server->uid && !status.is_set_id && stat(path, &file) == 0 &&
           file.st_uid == server->uid;
}

pid_t server_outer_pid(const struct server *server, pid_t inner_pid)
{
    struct process_status status;
    if (!proc_status(server->pid, &status))
        return 0;
    if (status.inner_pid == server->pid)
        return server_has_process(server, inner_pid) ? inner_pid : 0;
    g_autoptr(GArray) pids = proc_children(server->pid);
    g_array_append_val(pids, server->pid);
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (proc_status(pid, &status) && status.inner_pid == inner_pid)
            return server_has_process(server, pid) ? pid : 0;
    }
    return 0;
}

bool server_cpu_ns(const struct server *server, uint64_t *ns)
{
    uint64_t before, after;
    if (!proc_reaped_cpu_ns(server->pid, &after))
        return false;
    /* A child that is reaped in between would be counted twice, or not at all. */
    int tries = 0;
    do {
        *ns = (before = after) + proc_cpu_ns(server->pid);
        g_autoptr(GArray) pids = proc_children(server->pid);
        for (guint i = 0; i < pids->len; i++)
            *ns += proc_cpu_ns(g_array_index(pids, pid_t, i));
    } while (proc_reaped_cpu_ns(server->pid, &after) && after != before && ++tries < READ_TRIES);
    return true;
}
