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
    const char *signal_return_file; /* the end of the name under which the loader lists it */
    const void *signal_return_code;
    size_t signal_return_bytes;

    /* The system call that the process is on its way out of, or -1, and its first argument or 0. */
    long (*system_call)(pid_t pid, uint64_t *argument);

    /* Changes nothing that the process uses, until one last write commits it all. */
    bool (*inject)(pid_t pid, const struct injected_call *call);
};

/* NULL on a CPU where this has never been run. */
extern const struct injector *const injector;
