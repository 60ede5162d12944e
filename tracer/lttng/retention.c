#include "tracer/lttng/retention.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fail.h"
#include "common/units.h"
#include "tracer/lttng/drain.h"
#include "tracer/lttng/provider.h"
#include "tracer/lttng/session.h"
#include "tracer/lttng/workarounds.h"
#include "tracer/record/trace_directory.h"

#define CHUNKS_PER_CAP 8

/* A section that LTTng has partly overwritten is lost whole, so sections are kept small. */
#define SECTIONS_PER_BUFFER 4
#define SECTIONS_PER_SNAPSHOT 10
#define SHORTEST_SECTION_NS (250 * NS_PER_MS)

/* Someone who begins to follow a stream can read it from the next section. */
#define STREAM_SECTION_NS (2 * NS_PER_S)

/* A triggered snapshot is delayed, so that it also shows what happened next. */
#define TRIGGER_DELAY_NS NS_PER_S

static const struct recorder_request *request;
static unsigned snapshots;
static uint64_t saved_ns; /* when the last snapshot was saved */
static uint64_t due_ns;   /* when a triggered snapshot is due, or 0 */
static char trigger_reason[100];
static uint64_t trigger_since_ns; /* when the triggers were last checked before one fired */
static struct progress earlier;
static uint64_t earlier_ns;

void retention_start(const struct recorder_request *wanted)
{
    request = wanted;
    earlier_ns = now_ns();
}

static bool is_streaming(void)
{
    return *request->stream_url;
}

static void next_section(void)
{
    section_end(false);
    workaround_next_buffer();
    section_begin();
}

bool retention_check_size(GError **error)
{
    if (request->last_ns) {
        if (traced_bytes >= session_buffer_bytes() / SECTIONS_PER_BUFFER)
            next_section();
        return true;
    }
    if (is_streaming() || traced_bytes < request->max_bytes / CHUNKS_PER_CAP ||
        !session_can_rotate())
        return true;
    section_end(false);
    bool has_rotated = session_rotate(error);
    section_begin();
    return has_rotated;
}

static bool describe_snapshot(const char *directory, const char *reason, uint64_t since_ns)
{
    g_autofree char *path = g_build_filename(directory, SCHEMA_SNAPSHOT_FILE, NULL);
    int file = openat(TRACER_TRACE_FD, path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    bool is_written =
        dprintf(file, "{\"since_ns\": %" PRIu64 ", \"reason\": \"%s\"}\n", since_ns, reason) > 0;
    return close(file) == 0 && is_written;
}

static bool save_snapshot(const char *reason, GError **error)
{
    g_autofree char *directory = g_strdup_printf(SNAPSHOT_PREFIX "%04u", ++snapshots);
    saved_ns = now_ns();
    uint64_t since_ns = saved_ns - MIN(saved_ns, request->last_ns);
    /* However short --last is, a snapshot shows what triggered it. */
    if (due_ns)
        since_ns = MIN(since_ns, trigger_since_ns);
    due_ns = 0;
    if (mkdirat(TRACER_TRACE_FD, directory, S_IRWXU) != 0 ||
        !describe_snapshot(directory, reason, since_ns))
        return fail(error, "cannot write %s: %s", directory, g_strerror(errno));
    if (!session_snapshot(directory, error))
        return false;
    trace_directory_trim(TRACER_TRACE_FD, request->max_bytes);
    struct recorder_message message = {.type = MESSAGE_SNAPSHOT};
    g_snprintf(message.text, sizeof message.text, "%s, after %s", directory, reason);
    drain_send_relations(false);
    recorder_send(&message, false);
    return true;
}

static void check_triggers(struct progress progress, uint64_t now)
{
    uint64_t longest_ns = MAX(drained.longest_wait_ns, progress.oldest_open_ns);
    uint64_t waits = progress.waits + progress.lost_waits - earlier.waits - earlier.lost_waits;
    double rate = (double)waits * NS_PER_S / (double)MAX(now - earlier_ns, SHORTEST_SECTION_NS);
    drained.longest_wait_ns = 0;
    if (!due_ns)
        trigger_since_ns = earlier_ns;
    earlier = progress;
    earlier_ns = now;
    if (due_ns)
        return;
    if (request->trigger_ns && longest_ns >= request->trigger_ns)
        g_snprintf(trigger_reason, sizeof trigger_reason, "a wait of %s",
                   duration_format(longest_ns).text);
    else if (request->trigger_per_second && rate >= (double)request->trigger_per_second)
        g_snprintf(trigger_reason, sizeof trigger_reason, "%.0f waits a second", rate);
    else
        return;
    /* During a long incident, save a snapshot each half of --last, and not each second. */
    due_ns = MAX(now + MIN(TRIGGER_DELAY_NS, request->last_ns / 2),
                 saved_ns ? saved_ns + request->last_ns / 2 : 0);
}

bool retention_check_progress(struct progress progress, bool snapshot_is_wanted, GError **error)
{
    if (is_streaming()) {
        if (section_age_ns() >= STREAM_SECTION_NS)
            next_section();
        return true;
    }
    if (!request->last_ns) {
        /* With room for the chunk that is being written. */
        trace_directory_trim(TRACER_TRACE_FD,
                             request->max_bytes - request->max_bytes / CHUNKS_PER_CAP);
        return true;
    }
    uint64_t now = now_ns();
    check_triggers(progress, now);
    if (snapshot_is_wanted || (due_ns && now >= due_ns)) {
        section_end(true);
        bool is_saved = save_snapshot(due_ns ? trigger_reason : "a request", error);
        section_begin();
        return is_saved;
    }
    if (section_age_ns() >= MAX(request->last_ns / SECTIONS_PER_SNAPSHOT, SHORTEST_SECTION_NS))
        next_section();
    return true;
}

bool retention_finish(GError **error)
{
    if (request->last_ns &&
        !save_snapshot(due_ns ? trigger_reason : "the end of the recording", error))
        return false;
    if (!session_finish(error))
        return false;
    if (!is_streaming())
        trace_directory_trim(TRACER_TRACE_FD, request->max_bytes);
    return true;
}
