/* Loading the library into a server that is running. */
#pragma once

#include "tracer/server/live.h"

struct left_out {
    pid_t pid;
    const char *reason;
};

struct attachment {
    unsigned attached;
    uint64_t longest_pause_ns;
    GArray *left_out;
};

/* Opens the segment of `live` if it had none. `limit_ns` is how long to wait for busy processes. */
bool attach_server(struct live *live, const char *library, uint64_t limit_ns,
                   bool allows_unknown_version, struct attachment *result, GError **error);

/* Inert hooks count nothing and use no strategy: the server runs as if without the library. */
void attach_set_inert(const struct live *live, bool is_inert);
