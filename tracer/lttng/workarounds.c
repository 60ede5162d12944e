#include "tracer/lttng/workarounds.h"

#include <errno.h>
#include <lttng/lttng.h>
#include <lttng/ust-getcpu.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "tracer/lttng/tracepoints.h"
#include "tracer/record/recorder.h"
#include "tracer/record/trace_directory.h"
#include "tracer/schema.h"

#define FLUSH_POLL_US 5000

static unsigned current_buffer;

/*
 * All versions: the libraries also connect to the system's session daemon, and no setting prevents
 * it. The control library would create our session there, and the tracing library would flood other
 * people's sessions with our events. So this replaces connect, and reaches only our own daemon.
 */
__attribute__((visibility("default"))) int connect(int socket, __CONST_SOCKADDR_ARG address,
                                                   socklen_t length)
{
    const struct sockaddr_un *local = address.__sockaddr_un__;
    const char *home = g_getenv(WORKAROUND_HOME_VARIABLE);
    if (local->sun_family != AF_UNIX || !home || !g_str_has_prefix(local->sun_path, home)) {
        errno = ENOENT;
        return -1;
    }
    return (int)syscall(SYS_connect, socket, local, length);
}

/* All versions: the control library sends a member of the tracing group to the system's daemon. */
void workaround_avoid_system_daemon(void)
{
    lttng_set_tracing_group("pg_lockscope-nobody");
}

/* All versions: by default a channel has a buffer for each CPU that the machine could have. */
unsigned workaround_buffer_count(void)
{
    return sysconf(_SC_NPROCESSORS_CONF);
}

static int buffer_to_write(void)
{
    return (int)current_buffer;
}

/* The tracer is one thread, so a flight recorder would fill only the buffer of its current CPU. */
void workaround_choose_buffers(void)
{
    lttng_ust_getcpu_override(buffer_to_write);
}

void workaround_next_buffer(void)
{
    current_buffer = (current_buffer + 1) % workaround_buffer_count();
}

/* All versions: an output must be a path, and the server's user may be unable to follow ours. */
char *workaround_trace_url(const char *directory)
{
    return g_strdup_printf("file:///proc/%d/fd/%d/%s", getpid(), TRACER_TRACE_FD, directory);
}

/* All versions: buffers go in /dev/shm by default, where parallel queries need the space. */
int workaround_move_buffers(void)
{
    g_autofree char *path = g_build_filename(g_getenv(WORKAROUND_HOME_VARIABLE), "buffers", NULL);
    return lttng_set_session_shm_path(SCHEMA_SESSION, path);
}

/* All versions: lttng_stop_tracing checks only five times a second whether the data is written. */
int workaround_stop_and_flush(void)
{
    int result = lttng_stop_tracing_no_wait(SCHEMA_SESSION);
    while (result >= 0 && (result = lttng_data_pending(SCHEMA_SESSION)) > 0)
        g_usleep(FLUSH_POLL_US);
    return result;
}

/*
 * All versions: the metadata is written when a session stops. Without it, the trace of a killed
 * recording could not be read, so the session is stopped once and started again.
 */
int workaround_write_metadata(void)
{
    int result = workaround_stop_and_flush();
    return result < 0 ? result : lttng_start_tracing(SCHEMA_SESSION);
}

/* All versions: if the buffers cannot be allocated, the session starts with its events disabled. */
bool workaround_buffers_are_missing(void)
{
    return !lttng_ust_tracepoint_enabled(pg_lockscope, begin);
}

/* All versions: write errors are not reported, so they are inferred from a full disk. */
bool workaround_writes_have_failed(void)
{
    return trace_directory_disk_is_full(TRACER_TRACE_FD);
}
