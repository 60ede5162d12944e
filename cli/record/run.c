#include "cli/record/run.h"

#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "common/fail.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"
#include "tracer/record/recorder.h"
#include "tracer/record/trace_directory.h"
#include "tracer/schema.h"
#include "tracer/server/integrity.h"
#include "tracer/snapshot/totals.h"

#define LOGGED_PROGRESS_INTERVAL_NS (10 * NS_PER_S)
#define RESERVE_BYTES 65536
#define SHELL_SIGNAL_STATUS 128
#define OVERDUE_NS (10 * NS_PER_S)

struct run {
    char **command;
    char *path, *printable_path;
    int directory, staging; /* the trace, and the directory in it that the helpers write to */
    int reserve;            /* a file that sets disk space aside for SCHEMA_ENDING_FILE */

    struct live *live;
    struct recorder recorder;
    struct child child;
    uint64_t started_ns, stopped_ns, shown_ns; /* 0 until then */
    bool is_complete, has_snapshot;
    struct recorder_message latest;
    struct relation_names *names; /* NULL for a stream */
    char *reason;                 /* why it stopped, if the user might wonder */
};

static bool is_streaming(const struct run *run)
{
    return *run->recorder.request.stream_url;
}

static void stop(struct run *run, const char *reason)
{
    if (run->stopped_ns)
        return;
    run->stopped_ns = now_ns();
    run->reason = reason && *reason ? text_printable(reason) : NULL;
    recorder_stop(&run->recorder);
}

static void print_counts(const struct run *run)
{
    fprintf(stderr, "%" PRIu64 " waits in %.1f s, %" PRIu64 " lost", run->latest.waits,
            (double)run->latest.elapsed_ns / NS_PER_S, run->latest.lost_waits);
    if (is_streaming(run))
        return;
    g_autofree char *size = g_format_size(trace_directory_bytes(run->directory));
    g_autofree char *printable_size = text_printable(size);
    fprintf(stderr, ", %s", printable_size);
}

static bool shows_progress_in_place(const struct run *run)
{
    return isatty(STDERR_FILENO) && !*run->command;
}

static void show_progress(struct run *run)
{
    bool in_place = shows_progress_in_place(run);
    if (!in_place && now_ns() < run->shown_ns + LOGGED_PROGRESS_INTERVAL_NS)
        return;
    run->shown_ns = now_ns();
    fputs(in_place ? "\r\033[K" : "", stderr);
    print_counts(run);
    fputs(in_place ? " " : "\n", stderr);
}

/* Links LAST_TRACE_LINK to the trace, for `report`. Replaces nothing but a symbolic link. */
static void leave_link(const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    if (g_file_test(LAST_TRACE_LINK, G_FILE_TEST_IS_SYMLINK))
        unlink(LAST_TRACE_LINK);
    if (symlink(absolute, LAST_TRACE_LINK) != 0)
        g_debug("`report` will need the trace's name");
}

/* Repeats the triggers as they were understood, since 50m is easily typed for 50ms. */
static void print_triggers(const struct recorder_request *request)
{
    if (!request->trigger_ns && !request->trigger_per_second)
        return;
    fputs("It is also saved after ", stderr);
    if (request->trigger_ns)
        fprintf(stderr, "a wait of %s%s", duration_format(request->trigger_ns).text,
                request->trigger_per_second ? " or " : "");
    if (request->trigger_per_second)
        fprintf(stderr, "%" PRIu64 " waits a second", request->trigger_per_second);
    fputs(".\n", stderr);
    if (request->duration_ns && request->trigger_ns > request->duration_ns)
        fprintf(stderr,
                "The trigger of %s is longer than --duration, so only a wait that has already "
                "begun can fire it.\n",
                duration_format(request->trigger_ns).text);
}

static void handle_start(struct run *run, GError **error)
{
    run->started_ns = run->shown_ns = now_ns();
    uint64_t last_ns = run->recorder.request.last_ns;
    if (is_streaming(run))
        fprintf(stderr, "Recording to %s; Ctrl-C stops.\n", run->printable_path);
    else if (last_ns)
        fprintf(stderr,
                "Recording the last %s in memory; `kill -USR1 %d` or Ctrl-C saves it into %s.\n",
                duration_format(last_ns).text, getpid(), run->printable_path);
    else
        fprintf(stderr, "Recording into %s; Ctrl-C stops and keeps it.\n", run->printable_path);
    print_triggers(&run->recorder.request);
    if (!is_streaming(run))
        leave_link(run->path);
    if (*run->command && !run->stopped_ns && !command_start(&run->child, run->command, error))
        stop(run, NULL);
}

/* Each chunk or snapshot needs the names, since it may be read alone, even while we record. */
static void share_names(const struct run *run)
{
    trace_directory_link_into_parts(run->directory, SCHEMA_NAMES_FILE, run->live->server.uid);
}

static void show_snapshot(const struct run *run, const char *text)
{
    share_names(run);
    g_autofree char *printable = text_printable(text);
    fprintf(stderr, "%sSaved %s/%s%s.\n", shows_progress_in_place(run) ? "\r\033[K" : "",
            run->printable_path,
            run->staging == run->directory || run->stopped_ns ? "" : STAGING_DIRECTORY "/",
            printable);
}

static void handle_message(struct run *run, const struct recorder_message *message, GError **error)
{
    switch (message->type) {
    case MESSAGE_STARTED:
        /* The server's user could forge this message, and must not make COMMAND run twice. */
        if (!run->started_ns)
            handle_start(run, *error ? NULL : error);
        break;
    case MESSAGE_PROGRESS:
        run->latest = *message;
        show_progress(run);
        break;
    case MESSAGE_NAMES:
        if (run->names)
            relation_names_want(run->names, message->keys, message->key_count);
        break;
    case MESSAGE_SNAPSHOT:
        run->has_snapshot = true;
        show_snapshot(run, message->text);
        break;
    case MESSAGE_FINISHED:
        run->latest = *message;
        run->is_complete = true;
        stop(run, message->text);
        break;
    default:
        if (!*error)
            fail(error, "%s", message->text);
    }
}

/* The tracer ends the recording on time, unless it has been stopped. */
static bool is_overdue(const struct run *run)
{
    uint64_t duration_ns = run->recorder.request.duration_ns;
    return duration_ns && run->started_ns && now_ns() > run->started_ns + duration_ns + OVERDUE_NS;
}

static void handle_until_end(struct run *run, GError **error)
{
    while (!run->stopped_ns || recorder_may_finish(&run->recorder)) {
        struct pollfd channel = {run->recorder.channel, POLLIN, 0};
        signals_poll(&channel, 1, TIME_LIMIT_TICK_NS);
        struct recorder_message message;
        if (channel.revents) {
            if (!recorder_receive(&run->recorder, &message))
                return;
            handle_message(run, &message, error);
        }
        if (signal_take(SIGUSR1))
            recorder_ask_for_snapshot(&run->recorder);
        if (interrupt_received() || is_overdue(run) ||
            (run->started_ns && *run->command && !child_is_running(&run->child)))
            stop(run, NULL);
        if (run->names && !run->stopped_ns && relation_names_advance(run->names) &&
            run->has_snapshot)
            share_names(run);
    }
}

static void summarize(struct run *run, const GError *unnamed)
{
    fputs(shows_progress_in_place(run) ? "\r\033[K" : "", stderr);
    if (run->reason)
        fprintf(stderr, "Stopped because %s.\n", run->reason);
    if (run->recorder.request.last_ns && !run->is_complete && !run->has_snapshot) {
        fputs("No snapshot was saved, and what was in memory is lost.\n", stderr);
        return;
    }
    if (unnamed) {
        g_autofree char *cause = text_printable(unnamed->message);
        fprintf(stderr,
                "Relations are shown by number, as their names could not be looked up: %s\n",
                cause);
    }
    fputs(run->is_complete ? "Recorded " : "The trace is incomplete", stderr);
    if (run->is_complete)
        print_counts(run);
    g_autofree char *quoted = g_shell_quote(run->printable_path);
    bool is_plain = g_regex_match_simple("^[\\w./-]+$", run->printable_path, 0, 0);
    fputs(".\n", stderr);
    if (!is_streaming(run))
        fprintf(stderr, "Read it with: pg_lockscope report %s\n",
                is_plain ? run->printable_path : quoted);
    if (child_is_running(&run->child) && !interrupt_received())
        fputs("Waiting for the command to end.\n", stderr);
}

static char *default_path(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%d-%H%M%S");
    char *path = g_strdup_printf("pg_lockscope-%s.trace", stamp);
    for (int number = 2; g_file_test(path, G_FILE_TEST_EXISTS); number++) {
        g_free(path);
        path = g_strdup_printf("pg_lockscope-%s-%d.trace", stamp, number);
    }
    return path;
}

/* For a recording that never began. Its files are removed with the server's user's rights. */
static void remove_destination(const struct run *run)
{
    server_access_files(&run->live->server);
    trace_directory_empty(run->staging);
    server_access_files(NULL);
    unlinkat(run->directory, STAGING_DIRECTORY, AT_REMOVEDIR);
    rmdir(run->path);
}

static bool open_destination(struct run *run, GError **error)
{
    if (is_streaming(run)) {
        run->printable_path = text_printable(run->recorder.request.stream_url);
        run->staging = open("/dev/null", O_RDONLY | O_CLOEXEC);
        return true;
    }
    if (!run->path)
        run->path = default_path();
    run->printable_path = text_printable(run->path);
    run->directory = trace_directory_create(run->path, error);
    if (run->directory < 0)
        return false;
    run->reserve = openat(run->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    fallocate(run->reserve, 0, 0, RESERVE_BYTES);
    run->staging = trace_directory_open_staging(run->directory, &run->live->server, error);
    if (run->staging < 0)
        remove_destination(run);
    else
        run->names = relation_names_new(&run->live->server, run->directory);
    return run->staging >= 0;
}

/* Notes in the trace why the recording ended early, if it did. */
static void save_ending(const struct run *run, const GError *error)
{
    close(run->reserve);
    g_autofree char *cause =
        error ? g_strndup(error->message, strcspn(error->message, ":\n")) : NULL;
    g_autofree char *printable = cause ? text_printable(cause) : NULL;
    const char *reason = run->is_complete ? run->reason : printable;
    if (!run->started_ns || !reason)
        return;
    struct wait_totals totals[NAME_LIMIT];
    live_totals(run->live, totals);
    struct wait_totals all = wait_totals_sum(totals);
    json_auto_t *ending = json_pack("{ss}", "reason", reason);
    if (integrity_check(run->live, NULL))
        json_object_update_new(ending, json_pack("{sI sI}", "waits", (json_int_t)all.waits,
                                                 "wait_ns", (json_int_t)all.wait_ns));
    int file =
        openat(run->directory, SCHEMA_ENDING_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0 && json_dumpfd(ending, file, 0) != 0)
        unlinkat(run->directory, SCHEMA_ENDING_FILE, 0);
    close(file);
}

static void close_destination(struct run *run)
{
    g_autoptr(GError) unnamed = NULL;
    if (run->names)
        relation_names_finish(run->names, &unnamed);
    if (!is_streaming(run) && run->started_ns) {
        share_names(run);
        trace_directory_close_staging(run->directory, run->staging, &run->live->server);
    } else if (!is_streaming(run)) {
        remove_destination(run);
    }
    if (run->started_ns)
        summarize(run, unnamed);
}

int record_run(const struct record_plan *plan, struct live *live, GError **error)
{
    g_autofree char *tracer = cli_companion(TRACER_PROGRAM, error);
    struct run run = {.command = plan->command,
                      .path = plan->path,
                      .live = live,
                      .recorder.request = plan->request};
    interrupt_catch();
    signal_catch(SIGUSR1);
    /* A closed standard error must not end the recording. */
    signal_catch(SIGPIPE);
    if (!tracer || !open_destination(&run, error))
        return EXIT_FAILURE;
    if (!is_streaming(&run) && trace_directory_disk_is_nearly_full(run.directory)) {
        fail(error, "the disk of %s is nearly full" HINT "choose another place with -o", run.path);
    } else if (recorder_start(&run.recorder, live, run.staging, tracer, error)) {
        handle_until_end(&run, error);
        if (!recorder_reap(&run.recorder)) {
            run.is_complete = false;
            g_clear_error(error);
        }
        if (!run.is_complete && !*error)
            fail(error, run.started_ns ? "the recording's helper processes were killed" HINT
                                         "record again"
                                       : "stopped before the recording began");
    }
    if (!is_streaming(&run))
        save_ending(&run, *error);
    live_close(live);
    close_destination(&run);
    child_await(&run.child, NO_TIME_LIMIT);
    int status = run.child.status;
    return WIFEXITED(status) ? WEXITSTATUS(status) : SHELL_SIGNAL_STATUS + WTERMSIG(status);
}
