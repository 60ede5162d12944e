/*
 * A recording takes four kinds of process:
 *
 *   pg_lockscope record        the caller: owns the trace, runs COMMAND, shows progress
 *     supervisor               starts and reaps the next two; all three run as the server's user
 *       lttng-sessiond         a private session daemon, with its consumer
 *       pg_lockscope-tracer    drains the rings into LTTng
 *
 * The caller and these helpers talk over one socket, the channel. If the caller is killed, the
 * supervisor sees the channel close, completes the trace and removes the temporary files. It always
 * exits with 0; common/process.h says why.
 */
#pragma once

#include "common/process.h"
#include "tracer/server/live.h"
#include "tracer/server/relation_names.h"

#define TRACER_PROGRAM "pg_lockscope-tracer"

/* Where the tracer finds its descriptors. Its request is the first message on the channel. */
enum { TRACER_CHANNEL_FD = FIRST_KEPT_FD, TRACER_SEGMENT_FD, TRACER_TRACE_FD, TRACER_PROGRAM_FD };

struct recorder_request {
    pid_t postmaster;
    bool raw_queries;
    uint64_t max_bytes, duration_ns;         /* 0 for no limit in time */
    uint64_t last_ns;                        /* not 0 for a flight recorder */
    uint64_t trigger_ns, trigger_per_second; /* 0 for none */
    char stream_url[512];                    /* not empty for a stream */
};

struct recorder_message {
    enum {
        MESSAGE_STARTED,
        MESSAGE_PROGRESS,
        MESSAGE_NAMES,
        MESSAGE_SNAPSHOT,
        MESSAGE_FINISHED,
        MESSAGE_FAILED
    } type;
    uint64_t waits, lost_waits, elapsed_ns;
    size_t key_count;
    union {
        char text[1024];              /* the error, the snapshot, or why it ended early */
        struct relation_key keys[80]; /* relations whose names the trace needs */
    };
};

struct recorder {
    struct recorder_request request;
    const struct server *server;
    char home[48]; /* the helpers' directory in /tmp */
    struct child supervisor;
    int channel; /* readable when there is a message */
    struct time_limit finish_limit;
};

/* The path of lttng-sessiond. */
char *recorder_find_daemon(GError **error);

/* The caller has filled in the request, and holds the claim on JOB_RECORD. */
bool recorder_start(struct recorder *recorder, const struct live *live, int trace_directory,
                    const char *tracer_path, GError **error);

/* False once every helper has gone. */
bool recorder_receive(const struct recorder *recorder, struct recorder_message *message);

void recorder_ask_for_snapshot(const struct recorder *recorder);

/* Asks the helpers to finish. Messages keep coming until the trace is complete. */
void recorder_stop(const struct recorder *recorder);

/*
 * Call this at least once a TIME_LIMIT_TICK_NS after recorder_stop. It resumes the supervisor,
 * which the server's user may have stopped, and is false once the helpers have had a minute.
 */
bool recorder_may_finish(struct recorder *recorder);

/* False if the supervisor was killed, which is then the cause of whatever else has failed. */
bool recorder_reap(struct recorder *recorder);

/* For the helpers. */
bool recorder_send(const struct recorder_message *message, bool may_block);
bool recorder_snapshot_is_wanted(void);
void recorder_send_failure(const GError *error);
void recorder_remove_home(const struct recorder *recorder);
G_NORETURN void supervisor_main(const struct recorder *recorder, const char *daemon_path);
