#include "tracer/lttng/session.h"

#include <lttng/lttng.h>

#include "common/fail.h"
#include "tracer/lttng/workarounds.h"
#include "tracer/schema.h"

#define CHANNEL "waits"

struct memory {
    uint64_t total_bytes, smallest_subbuffer_bytes, subbuffers;
};
static const struct memory transit_memory = {16 << 20, 16 << 10, 4};
static const struct memory flight_recorder_memory = {64 << 20, 256 << 10, 8};

/* The most that a killed recording loses, and that a stream lags behind. */
#define FLUSH_INTERVAL_US 500000

static uint64_t buffer_bytes;
static struct lttng_rotation_handle *rotation;

uint64_t session_buffer_bytes(void)
{
    return buffer_bytes;
}

static const struct memory *memory_for(const struct recorder_request *request)
{
    return request->last_ns ? &flight_recorder_memory : &transit_memory;
}

static int enable_events(const struct recorder_request *request)
{
    struct lttng_domain domain = {.type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID};
    struct lttng_handle *handle = lttng_create_handle(SCHEMA_SESSION, &domain);
    struct lttng_channel *channel = lttng_channel_create(&domain);
    if (!handle || !channel)
        g_error("out of memory");

    const struct memory *memory = memory_for(request);
    uint64_t share = memory->total_bytes / memory->subbuffers / workaround_buffer_count();
    g_strlcpy(channel->name, CHANNEL, sizeof channel->name);
    channel->enabled = true;
    channel->attr.num_subbuf = memory->subbuffers;
    channel->attr.subbuf_size = memory->smallest_subbuffer_bytes;
    while (channel->attr.subbuf_size * 2 <= share)
        channel->attr.subbuf_size *= 2;
    buffer_bytes = channel->attr.subbuf_size * memory->subbuffers;
    if (request->last_ns) {
        channel->attr.overwrite = true;
        workaround_choose_buffers();
    } else {
        channel->attr.switch_timer_interval = *request->stream_url ? 0 : FLUSH_INTERVAL_US;
        /*
         * While the tracer blocks, the server's rings drop whole waits and count them. A dropped
         * event could be a definition that later events need.
         */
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

static int create_session(const struct recorder_request *request)
{
    if (*request->stream_url)
        return lttng_create_session_live(SCHEMA_SESSION, request->stream_url, FLUSH_INTERVAL_US);
    g_autofree char *output = workaround_trace_url("");
    return request->last_ns ? lttng_create_session_snapshot(SCHEMA_SESSION, NULL)
                            : lttng_create_session(SCHEMA_SESSION, output);
}

static bool check(int result, const char *job, GError **error)
{
    return result >= 0 || fail(error, "LTTng cannot %s: %s", job, lttng_strerror(result));
}

bool session_start(const struct recorder_request *request, GError **error)
{
    workaround_avoid_system_daemon();
    int result = create_session(request);
    if (result >= 0)
        result = workaround_move_buffers();
    if (result >= 0)
        result = enable_events(request);
    if (result >= 0)
        result = lttng_start_tracing(SCHEMA_SESSION);
    if (result >= 0 && workaround_buffers_are_missing())
        return fail(error,
                    "LTTng cannot make its buffers, probably because there is no room in /tmp" HINT
                    "keep %d MB free there",
                    (int)(memory_for(request)->total_bytes * 3 / 2 >> 20));
    if (result >= 0 && !*request->stream_url && !request->last_ns)
        result = workaround_write_metadata();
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
    g_autofree char *url = workaround_trace_url(directory);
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
    int result = workaround_stop_and_flush();
    struct lttng_destruction_handle *destruction = NULL;
    if (result >= 0 && lttng_destroy_session_ext(SCHEMA_SESSION, &destruction) == LTTNG_OK)
        lttng_destruction_handle_wait_for_completion(destruction, -1);
    lttng_destruction_handle_destroy(destruction);
    return check(result, "finish the trace", error);
}
