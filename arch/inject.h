/* Making a process that ptrace has stopped call one function, and then go on by itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct injected_call {
    uint64_t function;
    const char *text;       /* the first argument */
    uint64_t number;        /* the second */
    uint64_t signal_return; /* where the process has signal_return_code */
};

struct injector {
    const char *signal_return_file; /* how the name of the loaded file with that code ends */
    const void *signal_return_code;
    size_t signal_return_bytes;

    /* The system call that the process is leaving, or -1. *argument is its first, or 0. */
    long (*system_call)(pid_t pid, uint64_t *argument);

    /* The process is unaffected until the last step, which is one write of its registers. */
    bool (*inject)(pid_t pid, const struct injected_call *call);
};

extern const struct injector *const injector;
