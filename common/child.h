/* Running the user's COMMAND beside our own work, and noticing when the user wants to stop. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct child {
    int signals; /* readable when child_notice has something to do */
    pid_t pid;   /* 0 unless the command is running */
    int exit_status;
    bool interrupted;
    bool prodded; /* by SIGUSR1; the caller clears it */
};

/* From here on, Ctrl-C and its like no longer end this process. */
void child_prepare(struct child *child);

/* Fails unless the command names a program that can be run. */
bool child_check(char **command, GError **error);

bool child_start(struct child *child, char **command, GError **error);

/* Reaps the command if it has ended, and passes on signals that it has not had too. */
void child_notice(struct child *child);

void child_await(struct child *child);
