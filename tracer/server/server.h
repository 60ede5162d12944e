/* A running server: finding it (find.c), and reaching its files and processes (server.c). */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* At most one is set. With none, PGDATA names the server, or else it must be the only one. */
struct server_choice {
    char *directory; /* of the data, or of Debian's configuration */
    char *cluster;   /* as in 15/main */
    char *pid;
};

struct server {
    pid_t pid;
    uid_t uid;
    gid_t gid;
};

bool server_find(const struct server_choice *choice, struct server *server, GError **error);

/* Makes root access files with the rights of the server's user, until it is called with NULL. */
void server_access_files(const struct server *server);

/*
 * `name` is relative to the postmaster's /proc/PID. These act as the server's user, who may have
 * access where root has none. Only regular files and directories are opened.
 */
int server_open(const struct server *server, const char *name, int flags);
char *server_read_link(const struct server *server, const char *name);

/* The /proc in which the server's processes have the pids that it knows them by, or -1. */
int server_open_proc(const struct server *server);

/* Whether it is the postmaster or a child of it, with no more rights than the server's user. */
bool server_has_process(const struct server *server, pid_t pid);

/* Translates a pid from the server's container, if any, to ours. 0 if the process is gone. */
pid_t server_outer_pid(const struct server *server, pid_t inner_pid);

/* Of the postmaster and all of its children, past and present. False if the server is gone. */
bool server_cpu_ns(const struct server *server, uint64_t *ns);
