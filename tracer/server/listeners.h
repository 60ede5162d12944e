/* Who listens at an address. Root asks before it believes what the server's user has written. */
#pragma once

#include "tracer/server/server.h"

/* Whether the postmaster itself listens in this directory, or abstract "@" name. Sends nothing. */
bool listener_is_postmaster(const struct server *server, const char *directory, unsigned port);

/* The host, on this machine, at which the user listens on a TCP port. NULL if anyone else does. */
char *listener_host(uid_t user, unsigned port);
