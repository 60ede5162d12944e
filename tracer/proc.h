/* What /proc says of a process. Any process may be gone by the time that it is asked about. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct process_status {
    char name[16];
    char state;
    pid_t parent;
    uid_t uid;
    gid_t gid;
};

bool proc_status(pid_t pid, struct process_status *status);

/* Empty if the process is gone. */
char **proc_arguments(pid_t pid);

/* The pid_t of every process. */
GArray *proc_all(void);
