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

/* `live` may lack its segment, and has it afterwards. */
bool attach_server(struct live *live, const char *library, uint64_t patience_ns,
                   bool allows_unknown_version, struct attachment *result, GError **error);

/* Hooks that are inert count nothing, and leave every lock to stock. */
void attach_set_inert(const struct live *live, bool is_inert);
