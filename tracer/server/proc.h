/* What /proc says of a process. Any process may be gone by the time that it is asked about. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_status {
    char name[16];
    char state;
    pid_t parent;
    pid_t inner_pid; /* its pid inside its container, if it is in one */
    int threads;
    bool has_shadow_stack;
    int filters; /* how many seccomp filters it has */
    uid_t uid;
    gid_t gid;
    bool is_set_id; /* it runs a program with more rights than its user has */
};

bool proc_status(pid_t pid, struct process_status *status);

/* False also for one that has ended and is yet to be reaped. */
bool proc_is_running(pid_t pid);

/* The system call that it sleeps in, or -1, and its first argument. Needs the right to trace it. */
long proc_system_call(pid_t pid, uint64_t *argument);

/* Empty if the process is gone. */
char **proc_arguments(pid_t pid);

/* Arrays of pid_t. */
GArray *proc_all(void);
GArray *proc_children(pid_t pid);

/* A child with this name, or with any if it is NULL; 0 if none. Slow, but works on any kernel. */
pid_t proc_find_child(pid_t parent, const char *name);

/* The CPU time of the children that it has reaped. False if it has ended. */
bool proc_reaped_cpu_ns(pid_t pid, uint64_t *ns);
uint64_t proc_cpu_ns(pid_t pid); /* its own; pid 0 is the caller */

/* What its time namespace adds to the monotonic clock. False on a kernel without those. */
bool proc_clock_offset_ns(pid_t pid, uint64_t *ns);

struct mapping {
    uint64_t file_start; /* where the file's first byte is mapped */
    uint64_t inode;
    char path[PATH_MAX];
};

/* Reads and closes a `maps` file. False unless a file is mapped at the address. */
bool proc_mapping_at(int maps, uint64_t address, struct mapping *mapping);
