#include "tracer/server/listeners.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#define WORD_DIGITS 8

bool listener_is_postmaster(const struct server *server, const char *directory, unsigned port)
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
    /* The other end sees root, so it must be one that the user could have reached. */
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

char *listener_host(uid_t user, unsigned port)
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
