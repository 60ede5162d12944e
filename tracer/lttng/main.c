/* pg_lockscope-tracer, which only `pg_lockscope record` starts; see record/recorder.h. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/fail.h"
#include "common/units.h"
#include "tracer/lttng/drain.h"
#include "tracer/lttng/retention.h"
#include "tracer/lttng/session.h"
#include "tracer/lttng/workarounds.h"
#include "tracer/record/recorder.h"
#include "tracer/record/trace_directory.h"
#include "tracer/server/integrity.h"
#include "tracer/server/proc.h"

/* Each wake-up may preempt a lock holder, so we sleep as long as the rings allow. */
#define LONGEST_SLEEP_US 10000
#define SHORTEST_SLEEP_US 500
#define COMFORTABLE_RING_BYTES (RING_BYTES / 8)
#define PROGRESS_INTERVAL_NS (250 * NS_PER_MS)

static uint64_t start_ns;

static void send_progress(struct recorder_message *message, struct progress progress)
{
    message->waits = progress.waits;
    message->lost_waits = progress.lost_waits;
    message->elapsed_ns = progress.time_ns - MIN(progress.time_ns, start_ns);
    /* A caller that is suspended must not hold the tracer up. */
    drain_send_relations(message->type == MESSAGE_FINISHED);
    recorder_send(message, message->type == MESSAGE_FINISHED);
}

/*
 * Returns why the recording ended early, or "". The time and size limits are enforced here, because
 * the caller may be suspended.
 */
static const char *drain_until_the_end(const struct live *live,
                                       const struct recorder_request *request, GError **error)
{
    gulong sleep_us = SHORTEST_SLEEP_US;
    uint64_t progress_due_ns = 0;
    while (!interrupt_received() && !drained.is_corrupted && retention_check_size(error)) {
        if (request->duration_ns && now_ns() - start_ns >= request->duration_ns)
            break;
        section_sample_activity();
        bool is_busy = drain_rings() > COMFORTABLE_RING_BYTES;
        sleep_us = CLAMP(is_busy ? sleep_us / 2 : sleep_us + sleep_us / 8, SHORTEST_SLEEP_US,
                         LONGEST_SLEEP_US);
        if (now_ns() >= progress_due_ns) {
            progress_due_ns = now_ns() + PROGRESS_INTERVAL_NS;
            struct progress progress = section_mark_progress();
            send_progress(&(struct recorder_message){.type = MESSAGE_PROGRESS}, progress);
            if (!proc_is_running(live->server.pid))
                return "the server has stopped";
            if (PEEK(live->segment->controls.is_inert))
                return "the library has been detached";
            if (!*request->stream_url && trace_directory_disk_is_nearly_full(TRACER_TRACE_FD))
                return "the disk is nearly full";
            if (!retention_check_progress(progress, recorder_snapshot_is_wanted(), error))
                break;
        }
        usleep(sleep_us);
    }
    return "";
}

static bool record(const struct recorder_request *request, GError **error)
{
    struct live live = {.server = {request->postmaster, geteuid(), getegid()}};
    if (!live_map(&live, TRACER_SEGMENT_FD, error) || !session_start(request, error))
        return false;
    sections_start(&live, request->raw_queries);
    start_ns = now_ns();
    retention_start(request);
    recorder_send(&(struct recorder_message){.type = MESSAGE_STARTED}, true);

    struct recorder_message last = {.type = MESSAGE_FINISHED};
    g_strlcpy(last.text, drain_until_the_end(&live, request, error), sizeof last.text);
    struct progress progress = sections_finish();
    bool is_finished = retention_finish(*error ? NULL : error) && !*error;
    if (!*request->stream_url && workaround_writes_have_failed()) {
        g_clear_error(error);
        return fail(error, "the disk is full" HINT
                           "free some space at once if the server uses the same disk");
    }
    if (!is_finished)
        return false;
    if (drained.is_corrupted)
        return fail_corrupted(error);
    send_progress(&last, progress);
    return true;
}

int main(void)
{
    static struct recorder_request request;
    if (recv(TRACER_CHANNEL_FD, &request, sizeof request, MSG_DONTWAIT) != sizeof request) {
        fputs(TRACER_PROGRAM " is a part of `pg_lockscope record`\n", stderr);
        return EXIT_FAILURE;
    }
    interrupt_catch();
    g_autoptr(GError) error = NULL;
    if (!record(&request, &error))
        recorder_send_failure(error);
    return EXIT_SUCCESS;
}
