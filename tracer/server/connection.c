#include "tracer/server/connection.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <libpq-fe.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/fail.h"
#include "common/text.h"
#include "tracer/server/proc.h"

#define TIMEOUT_S 5
#define WORD_DIGITS 8
#define ADDRESS_HINT "set both PGHOST and PGPORT to the server's address"

/* If the server is in a container, the same path outside it may belong to another server. */
static char *socket_directory(const struct server *server, const char *path)
{
    if (*path == '@')
        return g_strdup(path);
    g_autofree char *inside =
        g_strdup_printf("/proc/%d/%s/%s", server->pid, *path == '/' ? "root" : "cwd", path);
    struct stat theirs, ours;
    bool differs =
        stat(inside, &theirs) == 0 &&
        (stat(path, &ours) != 0 || ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino);
    return g_strdup(differs || *path != '/' ? inside : path);
}

static bool is_set(const char *variable)
{
    const char *value = g_getenv(variable);
    return value && *value;
}

/* Whether the postmaster itself listens in this directory, or abstract "@" name. Sends nothing. */
static bool listener_is_postmaster(const struct server *server, const char *directory,
                                   unsigned port)
{
    struct sockaddr_un address = {AF_UNIX, ""};
    size_t length =
        snprintf(address.sun_path, sizeof address.sun_path, "%s/.s.PGSQL.%u", directory, port);
    /* To libpq, a comma begins another host. */
    if (length >= sizeof address.sun_path || strchr(directory, ','))
        return false;
    if (*directory == '@')
        *address.sun_path = '\0';
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* The listener sees a connection from root, so reach only what the server's user could. */
    server_access_files(server);
    bool is_connected = connect(probe, (struct sockaddr *)&address,
                                offsetof(struct sockaddr_un, sun_path) + length) == 0;
    server_access_files(NULL);
    struct ucred peer = {0};
    getsockopt(probe, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    close(probe);
    return is_connected && peer.pid == server->pid;
}

/* The kernel prints an address as words, each in hexadecimal. */
static char *host_of(const char *digits)
{
    struct in6_addr address = {0};
    size_t words = MIN(strlen(digits) / WORD_DIGITS, G_N_ELEMENTS(address.s6_addr32));
    for (size_t i = 0; i < words; i++) {
        g_autofree char *word = g_strndup(digits + i * WORD_DIGITS, WORD_DIGITS);
        address.s6_addr32[i] = g_ascii_strtoull(word, NULL, 16);
    }
    char text[INET6_ADDRSTRLEN];
    inet_ntop(words == 1 ? AF_INET : AF_INET6, &address, text, sizeof text);
    static const char *const local[] = {"0.0.0.0", "127.0.0.1", "::", "::1", NULL};
    return g_strdup(g_strv_contains(local, text) ? "localhost" : text);
}

/* The local host at which `user` listens on a TCP port. NULL if another user listens on it. */
static char *listener_host(uid_t user, unsigned port)
{
    g_autofree char *host = NULL;
    for (const char **table = (const char *[]){"/proc/net/tcp", "/proc/net/tcp6", NULL}; *table;
         table++) {
        g_autofree char *text = NULL;
        g_file_get_contents(*table, &text, NULL, NULL);
        for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
            char address[4 * WORD_DIGITS + 1];
            unsigned own_port, state, uid;
            if (sscanf(line, "%*u: %32[0-9A-F]:%x %*s %x %*s %*s %*s %u", address, &own_port,
                       &state, &uid) != 4 ||
                state != TCP_LISTEN || own_port != port)
                continue;
            if (uid != user)
                return NULL;
            host = host ?: host_of(address);
        }
    }
    return g_steal_pointer(&host);
}

/*
 * Root's role, password and load go to this address, which the server's user has written. Returns
 * the host to use, or NULL unless the server itself listens there. The socket could be replaced
 * afterwards, so PGREQUIREPEER makes libpq check too.
 */
static char *verified_host(const struct server *server, const char *host, unsigned port)
{
    if (*host != '/' && *host != '@')
        return listener_host(server->uid, port);
    if (!listener_is_postmaster(server, host, port))
        return NULL;
    const struct passwd *user = getpwuid(server->uid);
    if (user)
        g_setenv("PGREQUIREPEER", user->pw_name, FALSE);
    return g_strdup(host);
}

static char *host_in(const struct server *server, const char *directory, const char *address)
{
    return *directory ? socket_directory(server, directory)
                      : g_strdup(*address == '*' ? "localhost" : address);
}

bool connection_set_defaults(const struct server *server, GError **error)
{
    const char *given = is_set("PGHOSTADDR") ? g_getenv("PGHOSTADDR")
                        : is_set("PGHOST")   ? g_getenv("PGHOST")
                                             : NULL;
    if (is_set("PGSERVICE") || (given && is_set("PGPORT")))
        return true;
    enum { PORT = 3, SOCKET_DIRECTORY, ADDRESS, LINES };
    char text[2 * PATH_MAX] = {0};
    int file = server_open(server, "cwd/postmaster.pid", O_RDONLY | O_NOFOLLOW);
    bool has_read = read(file, text, sizeof text - 1) > 0;
    close(file);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    guint64 port;
    if (!has_read || g_strv_length(lines) < LINES ||
        !g_ascii_string_to_unsigned(is_set("PGPORT") ? g_getenv("PGPORT") : lines[PORT], 10, 1,
                                    UINT16_MAX, &port, NULL))
        return fail(error, "cannot tell where the server with pid %d listens" HINT ADDRESS_HINT,
                    server->pid);

    g_autofree char *named =
        given ? g_strdup(given) : host_in(server, lines[SOCKET_DIRECTORY], lines[ADDRESS]);
    g_autofree char *host =
        geteuid() == server->uid ? g_strdup(named) : verified_host(server, named, port);
    if (!host)
        return fail(error, "%.200s, port %u, is not the server with pid %d" HINT ADDRESS_HINT,
                    g_strdelimit(named, "\n", ' '), (unsigned)port, server->pid);
    if (!given)
        g_setenv("PGHOST", host, TRUE);
    g_setenv("PGPORT", lines[PORT], !is_set("PGPORT"));
    return true;
}

static char *last_error(PGconn *connection)
{
    g_autofree char *message = g_strdup(PQerrorMessage(connection));
    return text_printable(g_strstrip(g_strdelimit(message, "\n\t", ' ')));
}

static bool contains(const GArray *pids, pid_t pid)
{
    for (guint i = 0; i < pids->len; i++)
        if (g_array_index(pids, pid_t, i) == pid)
            return true;
    return false;
}

/*
 * Two servers can have the same port, path and start time. What identifies ours is that it has just
 * started a child with the pid of our backend.
 */
static bool is_new_child(const struct server *server, const GArray *earlier, pid_t inner_pid)
{
    g_autoptr(GArray) children = proc_children(server->pid);
    for (guint i = 0; i < children->len; i++) {
        pid_t pid = g_array_index(children, pid_t, i);
        struct process_status status;
        if (!contains(earlier, pid) && proc_status(pid, &status) && status.inner_pid == inner_pid)
            return true;
    }
    return false;
}

PGconn *connection_open(const struct server *server, GError **error)
{
    g_autoptr(GArray) earlier = proc_children(server->pid);
    const char *keys[] = {"connect_timeout", "fallback_application_name", "dbname", NULL};
    const char *values[] = {is_set("PGCONNECT_TIMEOUT") ? NULL : G_STRINGIFY(TIMEOUT_S),
                            "pg_lockscope",
                            is_set("PGDATABASE") || is_set("PGSERVICE") ? NULL : "postgres", NULL};
    PGconn *connection = PQconnectdbParams(keys, values, false);
    g_autofree char *cause = last_error(connection);
    if (PQstatus(connection) != CONNECTION_OK)
        fail(error,
             "cannot connect to the server: %s" HINT
             "set PGUSER, PGDATABASE and the like as for psql; any role will do",
             cause);
    else if (!is_new_child(server, earlier, PQbackendPID(connection)))
        fail(error,
             "%s, port %s, is not the server with pid %d" HINT
             "unset PGHOST, PGPORT and PGSERVICE, or point them straight at that server",
             PQhost(connection), PQport(connection), server->pid);
    else
        return connection;
    PQfinish(connection);
    return NULL;
}

void connection_close(PGconn *connection)
{
    PQfinish(connection);
}

bool connection_count(PGconn *connection, uint64_t *commits, uint64_t *rollbacks, GError **error)
{
    bool ok = PQsendQuery(connection, "SELECT pg_catalog.sum(xact_commit), "
                                      "pg_catalog.sum(xact_rollback) "
                                      "FROM pg_catalog.pg_stat_database");
    while (ok && PQisBusy(connection)) {
        if (poll(&(struct pollfd){PQsocket(connection), POLLIN, 0}, 1, TIMEOUT_S * 1000) == 0)
            return fail(error,
                        "the server took over %d s to count its transactions" HINT
                        "try again under a lighter load",
                        TIMEOUT_S);
        ok = PQconsumeInput(connection);
    }
    bool has_counted = false;
    for (PGresult *result; ok && (result = PQgetResult(connection)); PQclear(result)) {
        has_counted = PQntuples(result) == 1;
        if (has_counted) {
            *commits = strtoull(PQgetvalue(result, 0, 0), NULL, 10);
            *rollbacks = strtoull(PQgetvalue(result, 0, 1), NULL, 10);
        }
    }
    g_autofree char *cause = last_error(connection);
    return has_counted ||
           fail(error, "cannot count the server's transactions: %s" HINT "see the server's log",
                cause);
}
