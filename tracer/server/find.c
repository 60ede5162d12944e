/* Finds the postmaster that the user means: server_find in server.h. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fail.h"
#include "tracer/server/proc.h"
#include "tracer/server/server.h"

static bool is_server_program(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return strcmp(name, "postgres") == 0 || strcmp(name, "postmaster") == 0;
}

/*
 * A process takes its name from the link that started it, and anyone can make a link called
 * postgres to a setuid program such as sudo.
 */
static bool is_privileged_impostor(pid_t pid, const struct process_status *status)
{
    g_autofree char *program =
        status->uid ? NULL : server_read_link(&(struct server){.pid = pid}, "exe");
    return status->is_set_id ||
           (program && !g_regex_match_simple("/(postgres|qemu-)[^/]*$", program, G_REGEX_RAW, 0));
}

static bool is_postgres(pid_t pid, struct process_status *status)
{
    if (!proc_status(pid, status) || status->state == 'Z')
        return false;
    /* Under qemu-user, the program is one of the emulator's arguments. */
    g_auto(GStrv) arguments = g_str_has_prefix(status->name, "qemu-") ? proc_arguments(pid) : NULL;
    for (char **argument = arguments; argument && *argument; argument++)
        if (is_server_program(*argument))
            return true;
    return is_server_program(status->name);
}

/* Given any process of a server, finds its postmaster. */
static bool postmaster_of(pid_t pid, struct server *server)
{
    struct process_status status, parent;
    if (!is_postgres(pid, &status))
        return false;
    if (is_postgres(status.parent, &parent) && parent.uid == status.uid) {
        pid = status.parent;
        status = parent;
    }
    *server = (struct server){pid, status.uid, status.gid};
    /* A child that has outlived its postmaster is recognized by its "postgres: " title. */
    g_auto(GStrv) arguments = proc_arguments(pid);
    return arguments[0] && !g_str_has_prefix(arguments[0], "postgres: ") &&
           !is_privileged_impostor(pid, &status);
}

static GArray *running_servers(void)
{
    GArray *servers = g_array_new(FALSE, FALSE, sizeof(struct server));
    g_autoptr(GArray) pids = proc_all();
    for (guint i = 0; i < pids->len; i++) {
        struct server server;
        pid_t pid = g_array_index(pids, pid_t, i);
        if (postmaster_of(pid, &server) && server.pid == pid)
            g_array_append_val(servers, server);
    }
    return servers;
}

static bool same_file(const struct stat *left, const struct stat *right)
{
    return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

/* Compares inodes, because postmaster.pid may be stale, or hold a pid from another namespace. */
static bool uses_directory(const struct server *server, const struct stat *directory)
{
    struct stat found;
    int data = server_open(server, "cwd", O_PATH);
    bool is_data = data >= 0 && fstat(data, &found) == 0 && same_file(&found, directory);
    close(data);

    g_auto(GStrv) arguments = proc_arguments(server->pid);
    for (char **argument = arguments; *argument && !is_data; argument++) {
        const char *file = strstr(*argument, "config_file=");
        g_autofree char *named = NULL;
        if (file)
            named = g_path_get_dirname(strchr(file, '=') + 1);
        else if (strcmp(*argument, "-D") == 0)
            named = g_strdup(argument[1]);
        if (named && g_path_is_absolute(named) && stat(named, &found) == 0 &&
            same_file(&found, directory))
            return true;
    }
    return is_data;
}

static bool find_by_directory(const char *directory, const char *origin, struct server *server,
                              GError **error)
{
    struct stat wanted;
    if (stat(directory, &wanted) != 0)
        return fail(error, "cannot use %s, from %s: %s" HINT "%s", directory, origin,
                    g_strerror(errno),
                    errno == EACCES ? "run this as the server's user or as root"
                                    : "name the data directory of a running server");
    g_autoptr(GArray) servers = running_servers();
    /* Any user can start a program called postgres, with any arguments. */
    guint others = 0;
    for (guint i = 0; i < servers->len; i++) {
        const struct server *candidate = &g_array_index(servers, struct server, i);
        if (!uses_directory(candidate, &wanted))
            continue;
        *server = *candidate;
        if (server->uid == wanted.st_uid)
            return true;
        others++;
    }
    if (others == 1 && (wanted.st_uid == 0 || server->uid == geteuid()))
        return true;
    if (others)
        return fail(error,
                    "the process with pid %d was started on %s, but its user does not own that "
                    "directory" HINT "if that is the server you mean, choose it with --pid",
                    server->pid, directory);
    if (access(directory, R_OK | X_OK) != 0)
        return fail(error,
                    "no permission to look into %s" HINT "run this as the server's user or as root",
                    directory);
    return fail(error,
                "no server is running in %s, from %s" HINT
                "start it: pg_lockscope run -- pg_ctl -D %s start",
                directory, origin, directory);
}

static bool find_by_cluster(const char *cluster, struct server *server, GError **error)
{
    g_autofree char *name = g_strstrip(g_strdup(cluster));
    size_t version_length = strspn(name, "0123456789");
    if (version_length == 0 || !name[version_length] || !strchr("/- ", name[version_length]))
        return fail(error,
                    "\"%.60s\" is not a cluster" HINT
                    "write it like 15/main; pg_lsclusters lists them",
                    cluster);
    name[version_length] = '/';
    const char *root = g_getenv("PG_CLUSTER_CONF_ROOT");
    g_autofree char *directory = g_build_filename(root ? root : "/etc/postgresql", name, NULL);
    return find_by_directory(directory, "--cluster", server, error);
}

static bool find_by_pid(const char *text, struct server *server, GError **error)
{
    g_autofree char *number = g_strstrip(g_strdup(text));
    guint64 pid;
    if (!g_ascii_string_to_unsigned(number, 10, 1, G_MAXINT, &pid, NULL) ||
        !postmaster_of((pid_t)pid, server))
        return fail(error,
                    "\"%.60s\" is not the pid of a running PostgreSQL server" HINT
                    "the first line of postmaster.pid has it",
                    number);
    return true;
}

static bool find_only(struct server *server, GError **error)
{
    g_autoptr(GArray) servers = running_servers();
    if (servers->len == 0)
        return fail(error, "no PostgreSQL server is running" HINT
                           "start one: pg_lockscope run -- pg_ctl -D DIR start");
    *server = g_array_index(servers, struct server, 0);
    if (servers->len == 1)
        return true;
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < servers->len; i++) {
        pid_t pid = g_array_index(servers, struct server, i).pid;
        g_auto(GStrv) arguments = proc_arguments(pid);
        g_autofree char *command = g_strjoinv(" ", arguments);
        g_string_append_printf(list, "\n  --pid %-8d %.100s", pid,
                               g_strdelimit(command, "\n", ' '));
    }
    return fail(error, "%u servers are running:%s" HINT "choose one with -D, --cluster or --pid",
                servers->len, list->str);
}

bool server_find(const struct server_choice *choice, struct server *server, GError **error)
{
    const char *pgdata = g_getenv("PGDATA");
    if (!!choice->directory + !!choice->cluster + !!choice->pid > 1)
        return fail(error, "-D, --cluster and --pid each choose a server" HINT "give only one");
    if (choice->directory)
        return find_by_directory(choice->directory, "-D", server, error);
    if (choice->cluster)
        return find_by_cluster(choice->cluster, server, error);
    if (choice->pid)
        return find_by_pid(choice->pid, server, error);
    if (pgdata && *pgdata)
        return find_by_directory(pgdata, "PGDATA", server, error);
    return find_only(server, error);
}
