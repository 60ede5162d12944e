/*
 * A temporary directory and the programs that run for it. A cleaner process ends the programs and
 * removes the directory when this process closes it or dies, even of SIGKILL.
 */
#pragma once

#include <pwd.h>

#include "common/process.h"

#define JOB_POLL_NS (10 * NS_PER_MS)

/* A program in a session of its own, where the terminal's signals do not reach it. */
struct job {
    struct child child;
    const struct passwd *user; /* only while it starts */
    int end_signal;
    int output; /* a file with its standard output and error */
};

struct scratch {
    char *path;       /* others may pass through it, but not list it */
    struct job *jobs; /* in memory that the cleaner shares */
    struct child cleaner;
    int cleaner_pipe; /* the cleaner sets to work when this is closed */
};

struct job_request {
    char **command;
    char **environment;        /* NULL for ours */
    const struct passwd *user; /* NULL for ours; otherwise it starts in the scratch directory */
    int end_signal;            /* for the cleaner to send */
};

bool scratch_open(struct scratch *scratch, GError **error);

/* Does nothing if the struct is all zeros. */
void scratch_close(struct scratch *scratch);

/* Two can run at a time. Once it has ended, a job is valid until the next one starts. */
struct job *job_start(struct scratch *scratch, const struct job_request *request, GError **error);

/* Sends its end signal, and SIGKILL if it is still running after ten seconds. */
void job_end(struct job *job);

/* Fails with `what`, how the job ended, the last of its output, and the hint. */
bool job_fail(const struct job *job, const char *what, const char *hint, GError **error);
