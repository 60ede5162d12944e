/* A server's processes, seen through /proc. */
#pragma once

#include <stdint.h>

#include "tracer/server.h"

/* The pid_t of each child of the postmaster. */
GArray *backends_list(const struct server *server);

/* The pid by which a process knows itself, which differs inside a container. */
pid_t backends_inner_pid(pid_t pid);

/* Of the postmaster and all of its children, past and present. False if the server is gone. */
bool backends_cpu_ns(const struct server *server, uint64_t *ns);
