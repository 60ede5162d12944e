#include "tracer/lttng/session.h"

#include <errno.h>
#include <lttng/lttng.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/fail.h"
#include "tracer/schema.h"

#define SESSION "pg_lockscope"
#define CHANNEL "waits"

/* LTTng keeps buffers for each CPU that the machine could have. */
#define BUFFER_TOTAL_BYTES (16u << 20)
#define SUBBUFFERS 4
#define SMALLEST_SUBBUFFER_BYTES (16u << 10)

/* What a killed recording may lose. */
#define FLUSH_INTERVAL_US 1000000

/*
 * LTTng's libraries also turn to the system's session daemon, and have no setting against it. The
 * control library would make our session there, and the tracing library would flood other
 * people's sessions with our events. So in this program, only our own daemon's sockets exist.
 */
__attribute__((visibility("default"))) int connect(int socket, __CONST_SOCKADDR_ARG address,
                                                   socklen_t length)
{
    const struct sockaddr_un *local = address.__sockaddr_un__;
    const char *home = g_getenv("LTTNG_HOME");
    if (local->sun_family != AF_UNIX || !home || !g_str_has_prefix(local->sun_path, home)) {
        errno = ENOENT;
        return -1;
    }
    return (int)syscall(SYS_connect, socket, local, length);
}

static int enable_events(void)
{
    struct lttng_domain domain = {.type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID};
    struct lttng_handle *handle = lttng_create_handle(SESSION, &domain);
    struct lttng_channel *channel = lttng_channel_create(&domain);
    if (!handle || !channel)
        g_error("out of memory");

    gulong share = BUFFER_TOTAL_BYTES / SUBBUFFERS / sysconf(_SC_NPROCESSORS_CONF);
    g_strlcpy(channel->name, CHANNEL, sizeof channel->name);
    channel->enabled = true;
    channel->attr.num_subbuf = SUBBUFFERS;
    channel->attr.subbuf_size = SMALLEST_SUBBUFFER_BYTES;
    while (channel->attr.subbuf_size * 2 <= share)
        channel->attr.subbuf_size *= 2;
    channel->attr.switch_timer_interval = FLUSH_INTERVAL_US;
    /* Better that we wait and the rings drop whole waits, than that LTTng drops a definition. */
    lttng_channel_set_blocking_timeout(channel, -1);
    lttng_channel_set_monitor_timer_interval(channel, 0);
    int result = lttng_enable_channel(handle, channel);

    struct lttng_event events = {
        .type = LTTNG_EVENT_TRACEPOINT, .name = SCHEMA_PROVIDER ":*", .loglevel = -1};
    if (result >= 0)
        result = lttng_enable_event(handle, &events, CHANNEL);
    lttng_channel_destroy(channel);
    lttng_destroy_handle(handle);
    return result;
}

bool session_start(int trace_directory, GError **error)
{
    /* A member of the tracing group would otherwise be sent to the system's daemon. */
    lttng_set_tracing_group("pg_lockscope-nobody");
    /* Through our descriptor, since the server's user may not be able to walk the path. */
    g_autofree char *output = g_strdup_printf("file:///proc/%d/fd/%d", getpid(), trace_directory);
    /* Not in /dev/shm, which parallel queries need. */
    g_autofree char *buffers = g_build_filename(g_getenv("LTTNG_HOME"), "buffers", NULL);

    int result = lttng_create_session(SESSION, output);
    if (result >= 0)
        result = lttng_set_session_shm_path(SESSION, buffers);
    if (result >= 0)
        result = enable_events();
    if (result >= 0)
        result = lttng_start_tracing(SESSION);
    return result >= 0 || fail(error, "LTTng cannot start a session: %s", lttng_strerror(result));
}

bool session_finish(GError **error)
{
    int result = lttng_stop_tracing_no_wait(SESSION);
    /* The call that waits by itself looks only five times a second. */
    while (result >= 0 && (result = lttng_data_pending(SESSION)) > 0)
        g_usleep(5000);
    if (result >= 0)
        result = lttng_destroy_session_no_wait(SESSION);
    return result >= 0 || fail(error, "LTTng cannot finish the trace: %s", lttng_strerror(result));
}
