/* The addresses that attaching needs, which a postmaster's children share with it. */
#pragma once

#include <stdint.h>

#include "tracer/server/server.h"

struct server_addresses {
    char version[16]; /* such as "15.4" or "19devel" */
    uint64_t dlopen, signal_return;
    /* InterruptHoldoffCount, which a held LWLock raises, and CritSectionCount: each a uint32_t. */
    uint64_t interrupt_holdoffs, critical_sections;
};

bool server_addresses_find(const struct server *server, struct server_addresses *addresses,
                           GError **error);

bool read_process_memory(pid_t pid, uint64_t address, void *out, size_t bytes);
