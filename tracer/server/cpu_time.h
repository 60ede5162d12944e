/* The CPU time that a server has used. */
#pragma once

#include <stdint.h>

#include "tracer/server/server.h"

/* Of the postmaster and all of its children, past and present. False if the server is gone. */
bool server_cpu_ns(const struct server *server, uint64_t *ns);
