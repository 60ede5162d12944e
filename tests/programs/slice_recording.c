/*
 * slice_recording TRACER_PID PAIRS SLICE_MS switches the recording of the server in PGDATA on and
 * off, in pairs of slices in random order. While it is off, the tracer is stopped too. Each line of
 * output is a slice: whether it was on, and its start and end in microseconds of Unix time.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/fail.h"
#include "tracer/server/live.h"

/* What the slice before has left in queues and rings. */
#define SETTLING_SHARE 5

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct server server;
    struct live live;
    /* Pid 0 would stop our whole process group. */
    pid_t tracer = argc == 4 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
    if (tracer <= 0)
        return EXIT_FAILURE;
    if (!server_find(&(struct server_choice){0}, &server, &error) ||
        !live_open(&live, &server, &error) || !live_require_active(&live, &error))
        return print_failure(error);
    gulong slice_us = strtoul(argv[3], NULL, 10) * 1000;
    uint32_t recording = PEEK(live.segment->controls.recording);

    bool is_on = false;
    for (long slice = 0; slice < 2 * strtol(argv[2], NULL, 10); slice++) {
        is_on = slice % 2 ? !is_on : g_random_boolean();
        live_switch_recording(&live, is_on ? recording : 0, false);
        kill(tracer, is_on ? SIGCONT : SIGSTOP);
        g_usleep(slice_us / SETTLING_SHARE);
        gint64 start_us = g_get_real_time();
        g_usleep(slice_us - slice_us / SETTLING_SHARE);
        printf("%d %" G_GINT64_FORMAT " %" G_GINT64_FORMAT "\n", is_on, start_us,
               g_get_real_time());
    }
    live_switch_recording(&live, recording, false);
    kill(tracer, SIGCONT);
    return EXIT_SUCCESS;
}
