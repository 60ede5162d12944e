/* pg_lockscope-tracer, which only `pg_lockscope record` starts; see ../recording.h. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/fail.h"
#include "common/units.h"
#include "tracer/lttng/drain.h"
#include "tracer/lttng/session.h"
#include "tracer/proc.h"
#include "tracer/recording.h"

/* Each wake-up may preempt a lock holder, so we sleep as long as the rings allow. */
#define LONGEST_SLEEP_US 10000
#define SHORTEST_SLEEP_US 500
#define COMFORTABLE_RING_BYTES (RING_BYTES / 8)
#define PROGRESS_INTERVAL_NS (250 * NS_PER_MS)

static volatile sig_atomic_t asked_to_stop;

static void note_stop(int signal)
{
    (void)signal;
    asked_to_stop = true;
}

static void send_counts(struct recording_news *news, struct drain_counts counts)
{
    news->waits = counts.waits;
    news->lost_waits = counts.lost_waits;
    recording_send_news(news);
}

static bool is_running(const struct server *server)
{
    struct process_status status;
    return proc_status(server->pid, &status) && status.state != 'Z';
}

/* Returns why it ended, if nobody asked it to. */
static const char *drain_until_the_end(const struct live *live)
{
    gulong sleep_us = SHORTEST_SLEEP_US;
    uint64_t progress_due_ns = 0;
    while (!asked_to_stop) {
        bool is_busy = drain_rings() > COMFORTABLE_RING_BYTES;
        sleep_us = CLAMP(is_busy ? sleep_us / 2 : sleep_us + sleep_us / 8, SHORTEST_SLEEP_US,
                         LONGEST_SLEEP_US);
        if (now_ns() >= progress_due_ns) {
            progress_due_ns = now_ns() + PROGRESS_INTERVAL_NS;
            send_counts(&(struct recording_news){.type = NEWS_PROGRESS}, drain_mark_progress());
            if (!is_running(&live->server))
                return "the server has stopped";
        }
        usleep(sleep_us);
    }
    return "";
}

static bool record(pid_t postmaster, GError **error)
{
    struct live live = {.server = {postmaster, geteuid(), getegid()}};
    if (!live_map(&live, TRACER_SEGMENT_FD, error) || !session_start(TRACER_TRACE_FD, error))
        return false;
    drain_start(&live);
    recording_send_news(&(struct recording_news){.type = NEWS_STARTED});

    struct recording_news last = {.type = NEWS_FINISHED};
    g_strlcpy(last.text, drain_until_the_end(&live), sizeof last.text);
    struct drain_counts counts = drain_finish();
    if (!session_finish(error))
        return false;
    send_counts(&last, counts);
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 2 || !g_getenv("LTTNG_HOME")) {
        fputs(TRACER_PROGRAM " is a part of `pg_lockscope record`\n", stderr);
        return EXIT_FAILURE;
    }
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_stop, .sa_flags = SA_RESTART}, NULL);
    g_autoptr(GError) error = NULL;
    if (!record((pid_t)strtol(argv[1], NULL, 10), &error))
        recording_send_failure(error);
    return EXIT_SUCCESS;
}
