/*
 * Everything that works around LTTng's behaviour, with the versions that need it. "All versions"
 * means that it was seen in 2.13, the oldest that we support, and that no later one is known to
 * differ. The supervisor does not link with LTTng, so its part is only the constants.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * All versions: a session daemon serves every program of its user, and finds its sockets through
 * this variable. So each recording starts its own daemon, in a directory of its own.
 */
#define WORKAROUND_HOME_VARIABLE "LTTNG_HOME"

/* 2.15 and later write CTF 2 by default, which libbabeltrace2 reads only from 2.1 on. */
#define WORKAROUND_DAEMON_ENVIRONMENT "LTTNG_SESSIOND_DEFAULT_TRACE_FORMAT=ctf-1.8"

/*
 * All versions: without these the tracer drops events when a buffer is full, waits only 3 s for a
 * busy daemon, and lists its own libraries. From 2.14 on the daemon refuses to start with the
 * first, so they are for the tracer alone.
 */
#define WORKAROUND_TRACER_ENVIRONMENT                                                              \
    "LTTNG_UST_ALLOW_BLOCKING=1", "LTTNG_UST_REGISTER_TIMEOUT=30000",                              \
        "LTTNG_UST_WITHOUT_BADDR_STATEDUMP=1"

/*
 * All versions: when this child of the daemon dies, nothing reports it. The daemon lives on, and
 * the tracer blocks once its buffers are full. So the supervisor watches the process.
 */
#define WORKAROUND_WATCHED_CONSUMER "lttng-consumerd"

/* Before any other call to the control library. */
void workaround_avoid_system_daemon(void);

/* How many buffers share a channel's memory. */
unsigned workaround_buffer_count(void);

/* From here on, events go to one buffer until workaround_next_buffer moves on to the next. */
void workaround_choose_buffers(void);
void workaround_next_buffer(void);

/* The URL of a directory inside the trace. */
char *workaround_trace_url(const char *directory);

/* These return 0 or a negative LTTng error. */
int workaround_move_buffers(void);
int workaround_stop_and_flush(void);
int workaround_write_metadata(void);

/* Failures that LTTng does not report. */
bool workaround_buffers_are_missing(void);
bool workaround_writes_have_failed(void);
