/* A server's processes, seen through /proc. */
#pragma once

#include <stdint.h>

#include "tracer/server.h"

/* The pid_t of each child of the postmaster. */
GArray *backends_list(const struct server *server);

/* Of the postmaster and all of its children, past and present. False if the server is gone. */
bool backends_cpu_ns(const struct server *server, uint64_t *ns);
