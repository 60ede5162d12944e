#include "tracer/lttng/session.h"

#include <errno.h>
#include <lttng/lttng.h>
#include <lttng/ust-getcpu.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/fail.h"
#include "tracer/lttng/provider.h"
#include "tracer/schema.h"

#define CHANNEL "waits"

/* LTTng keeps a buffer for each CPU that the machine could have. */
struct memory {
    uint64_t total_bytes, smallest_subbuffer_bytes, subbuffers;
};
static const struct memory for_passing_on = {16 << 20, 16 << 10, 4};
static const struct memory for_keeping = {64 << 20, 256 << 10, 8};

/* What a killed recording may lose, and how far a stream lags. */
#define FLUSH_INTERVAL_US 500000

#define POLL_US 5000

static uint64_t buffer_bytes;
static int current_buffer;
static struct lttng_rotation_handle *rotation;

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

/* We are one thread, and would otherwise fill only the buffer of our present CPU. */
static int buffer_to_write(void)
{
    return current_buffer;
}

void session_next_buffer(void)
{
    current_buffer = (current_buffer + 1) % (int)sysconf(_SC_NPROCESSORS_CONF);
}

uint64_t session_buffer_bytes(void)
{
    return buffer_bytes;
}

static const struct memory *memory_for(const struct recorder_request *request)
{
    return request->last_ns ? &for_keeping : &for_passing_on;
}

static int enable_events(const struct recorder_request *request)
{
    struct lttng_domain domain = {.type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID};
    struct lttng_handle *handle = lttng_create_handle(SCHEMA_SESSION, &domain);
    struct lttng_channel *channel = lttng_channel_create(&domain);
    if (!handle || !channel)
        g_error("out of memory");

    const struct memory *memory = memory_for(request);
    uint64_t share = memory->total_bytes / memory->subbuffers / sysconf(_SC_NPROCESSORS_CONF);
    g_strlcpy(channel->name, CHANNEL, sizeof channel->name);
    channel->enabled = true;
    channel->attr.num_subbuf = memory->subbuffers;
    channel->attr.subbuf_size = memory->smallest_subbuffer_bytes;
    while (channel->attr.subbuf_size * 2 <= share)
        channel->attr.subbuf_size *= 2;
    buffer_bytes = channel->attr.subbuf_size * memory->subbuffers;
    if (request->last_ns) {
        channel->attr.overwrite = true;
        lttng_ust_getcpu_override(buffer_to_write);
    } else {
        channel->attr.switch_timer_interval = *request->stream_url ? 0 : FLUSH_INTERVAL_US;
        /* Better to wait, and let the rings drop whole waits, than to lose a definition. */
        lttng_channel_set_blocking_timeout(channel, -1);
    }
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

/* Through our descriptor, since the server's user may not be able to walk the path. */
static char *url_in_trace(const char *directory)
{
    return g_strdup_printf("file:///proc/%d/fd/%d/%s", getpid(), TRACER_TRACE_FD, directory);
}

static int create_session(const struct recorder_request *request)
{
    if (*request->stream_url)
        return lttng_create_session_live(SCHEMA_SESSION, request->stream_url, FLUSH_INTERVAL_US);
    g_autofree char *output = url_in_trace("");
    return request->last_ns ? lttng_create_session_snapshot(SCHEMA_SESSION, NULL)
                            : lttng_create_session(SCHEMA_SESSION, output);
}

static bool check(int result, const char *job, GError **error)
{
    return result >= 0 || fail(error, "LTTng cannot %s: %s", job, lttng_strerror(result));
}

static int stop_and_flush(void)
{
    int result = lttng_stop_tracing_no_wait(SCHEMA_SESSION);
    /* The call that waits by itself looks only five times a second. */
    while (result >= 0 && (result = lttng_data_pending(SCHEMA_SESSION)) > 0)
        g_usleep(POLL_US);
    return result;
}

/* LTTng writes the metadata when a session stops. Until then, nothing on the disk could be read. */
static int write_metadata(void)
{
    int result = stop_and_flush();
    return result < 0 ? result : lttng_start_tracing(SCHEMA_SESSION);
}

bool session_start(const struct recorder_request *request, GError **error)
{
    /* A member of the tracing group would otherwise be sent to the system's daemon. */
    lttng_set_tracing_group("pg_lockscope-nobody");
    /* Not in /dev/shm, which parallel queries need. */
    g_autofree char *buffers = g_build_filename(g_getenv("LTTNG_HOME"), "buffers", NULL);

    int result = create_session(request);
    if (result >= 0)
        result = lttng_set_session_shm_path(SCHEMA_SESSION, buffers);
    if (result >= 0)
        result = enable_events(request);
    if (result >= 0)
        result = lttng_start_tracing(SCHEMA_SESSION);
    /* LTTng reports no error when it cannot make its buffers, and just leaves the events off. */
    if (result >= 0 && !tracing_is_enabled())
        return fail(error,
                    "LTTng cannot make its buffers, probably for want of room in /tmp" HINT
                    "keep %d MB free there",
                    (int)(memory_for(request)->total_bytes * 3 / 2 >> 20));
    if (result >= 0 && !*request->stream_url && !request->last_ns)
        result = write_metadata();
    if (result < 0 && *request->stream_url)
        return fail(error,
                    "cannot stream to %s: %s" HINT
                    "run lttng-relayd there, and give its address as net://HOST[:PORT[:PORT]]",
                    request->stream_url, lttng_strerror(result));
    return check(result, "start a session", error);
}

bool session_can_rotate(void)
{
    enum lttng_rotation_state state = LTTNG_ROTATION_STATE_COMPLETED;
    if (rotation)
        lttng_rotation_handle_get_state(rotation, &state);
    return state != LTTNG_ROTATION_STATE_ONGOING;
}

bool session_rotate(GError **error)
{
    g_clear_pointer(&rotation, lttng_rotation_handle_destroy);
    return check(lttng_rotate_session(SCHEMA_SESSION, NULL, &rotation), "begin a new chunk", error);
}

bool session_snapshot(const char *directory, GError **error)
{
    g_autofree char *url = url_in_trace(directory);
    struct lttng_snapshot_output *output = lttng_snapshot_output_create();
    int result = lttng_snapshot_output_set_ctrl_url(url, output);
    if (result >= 0)
        result = lttng_snapshot_output_set_name("ctf", output);
    if (result >= 0)
        result = lttng_snapshot_record(SCHEMA_SESSION, output, false);
    lttng_snapshot_output_destroy(output);
    return check(result, "save a snapshot", error);
}

bool session_finish(GError **error)
{
    int result = stop_and_flush();
    struct lttng_destruction_handle *destruction = NULL;
    if (result >= 0 && lttng_destroy_session_ext(SCHEMA_SESSION, &destruction) == LTTNG_OK)
        lttng_destruction_handle_wait_for_completion(destruction, -1);
    lttng_destruction_handle_destroy(destruction);
    return check(result, "finish the trace", error);
}
