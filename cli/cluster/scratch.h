/*
 * A temporary directory and the programs that run for it. A cleaner process ends the programs and
 * removes the directory when this process closes it or dies, even of SIGKILL.
 */
#pragma once

#include <glib.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdint.h>

#define JOB_POLL_NS 10000000

/* A program in a session of its own, where the terminal's signals do not reach it. */
struct job {
    pid_t pid; /* 0 unless it is running */
    int end_signal;
    int wait_status;
    int output; /* a file with its standard output and error */
};

struct scratch {
    char *path; /* others may pass through it, but not list it */
    struct job *jobs;
    pid_t cleaner;
    int lifeline;
};

struct job_request {
    char **command;
    char **environment;        /* NULL for ours */
    const struct passwd *user; /* NULL for ours; otherwise it starts in the scratch directory */
    int end_signal;            /* for the cleaner to send */
};

bool scratch_open(struct scratch *scratch, GError **error);

/* Does nothing to a scratch of all zeros. */
void scratch_close(struct scratch *scratch);

/* Two can run at a time. Once it has ended, a job is valid until the next one starts. */
struct job *job_start(struct scratch *scratch, const struct job_request *request, GError **error);

bool job_is_running(struct job *job);

/* Returns whether it has ended in time. */
bool job_await(struct job *job, uint64_t patience_ns);

/* Sends its end signal, and SIGKILL if that does not do. */
void job_end(struct job *job);

/* How it ended, and the last of its output. */
char *job_describe_end(const struct job *job);
