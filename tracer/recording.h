/*
 * A recording takes four kinds of process:
 *
 *   pg_lockscope record        the caller's: owns the trace, runs COMMAND, shows progress
 *     keeper                   the server's user from here down: starts and reaps the others
 *       lttng-sessiond         private, with its consumer
 *       pg_lockscope-tracer    drains the rings into LTTng
 *
 * The keeper exists for the day when something is killed. It sees the caller go, by the end of
 * their socket, and still completes the trace and removes everything. It always exits with 0: an
 * orphan falls to PID 1, which in a container is the postmaster, and a postmaster that reaps an
 * unknown child with a bad status restarts the cluster.
 */
#pragma once

#include "tracer/live.h"

#define TRACER_PROGRAM "pg_lockscope-tracer"

/* Where the tracer finds its descriptors. Its one argument is the postmaster's pid. */
enum { TRACER_CHANNEL_FD = 3, TRACER_SEGMENT_FD, TRACER_TRACE_FD, TRACER_PROGRAM_FD };

struct recording_news {
    enum { NEWS_STARTED, NEWS_PROGRESS, NEWS_FINISHED, NEWS_FAILED } type;
    uint64_t waits, lost_waits;
    char text[1024]; /* the error, or why the tracer finished unasked */
};

struct recording {
    pid_t keeper;
    int channel; /* readable when there is news */
};

/* The caller holds the claim on JOB_RECORD. The server's user must be able to write the trace. */
bool recording_start(struct recording *recording, const struct live *live, int trace_directory,
                     const char *tracer_path, GError **error);

/* False once every helper has gone. */
bool recording_read_news(const struct recording *recording, struct recording_news *news);

/* Asks for the end. News goes on until the trace is complete. */
void recording_stop(const struct recording *recording);

void recording_reap(struct recording *recording);

/* For the helpers. */
void recording_send_news(const struct recording_news *news);
void recording_send_failure(const GError *error);
G_NORETURN void keeper_main(const struct server *server, const char *daemon_path);
