#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/cli.h"
#include "common/fail.h"
#include "common/text.h"
#include "common/units.h"
#include "tracer/recording.h"
#include "tracer/trace_directory.h"

#define DEFAULT_MAX_SIZE "1GB"
#define SMALLEST_MAX_BYTES (UINT64_C(1) << 20)

/* The server may share the disk, and stops when that is full. */
#define DISK_RESERVE_BYTES (UINT64_C(128) << 20)

#define LOGGED_PROGRESS_INTERVAL_NS (10 * NS_PER_S)

struct run {
    char **command;
    uint64_t duration_ns, max_bytes;
    char *path, *printable_path;
    int directory;

    struct recording recording;
    struct child child;
    uint64_t started_ns, stopped_ns, shown_ns; /* 0 until then */
    bool is_complete;
    struct recording_news latest;
    GArray *wanted_names;
    char *reason; /* why it stopped, if the user might wonder */
};

static bool disk_is_nearly_full(int directory)
{
    struct statvfs disk;
    return fstatvfs(directory, &disk) == 0 && disk.f_blocks &&
           disk.f_bavail < MIN(DISK_RESERVE_BYTES / disk.f_frsize, disk.f_blocks / 4);
}

static void stop(struct run *run, const char *reason)
{
    if (run->stopped_ns)
        return;
    run->stopped_ns = now_ns();
    run->reason = reason && *reason ? text_printable(reason) : NULL;
    recording_stop(&run->recording);
}

static void print_counts(const struct run *run, uint64_t bytes)
{
    uint64_t until_ns = run->stopped_ns ? run->stopped_ns : now_ns();
    g_autofree char *size = g_format_size(bytes);
    g_autofree char *printable_size = text_printable(size);
    fprintf(stderr, "%" PRIu64 " waits in %.1f s, %" PRIu64 " lost, %s", run->latest.waits,
            (double)(until_ns - MIN(until_ns, run->started_ns)) / NS_PER_S, run->latest.lost_waits,
            printable_size);
}

static bool shows_progress_in_place(const struct run *run)
{
    return isatty(STDERR_FILENO) && !*run->command;
}

static void note_progress(struct run *run)
{
    uint64_t bytes = trace_directory_bytes(run->directory);
    if (bytes >= run->max_bytes)
        stop(run, "the trace has reached --max-size");
    if (disk_is_nearly_full(run->directory))
        stop(run, "the disk is nearly full");
    bool in_place = shows_progress_in_place(run);
    if (!in_place && now_ns() < run->shown_ns + LOGGED_PROGRESS_INTERVAL_NS)
        return;
    run->shown_ns = now_ns();
    fputs(in_place ? "\r\033[K" : "", stderr);
    print_counts(run, bytes);
    fputs(in_place ? " " : "\n", stderr);
}

static void note_start(struct run *run, GError **error)
{
    run->started_ns = run->shown_ns = now_ns();
    fprintf(stderr, "Recording into %s; Ctrl-C stops and keeps it.\n", run->printable_path);
    /* Only ever in the place of our own link. */
    g_autofree char *absolute = g_canonicalize_filename(run->path, NULL);
    if (g_file_test(LAST_TRACE_LINK, G_FILE_TEST_IS_SYMLINK))
        unlink(LAST_TRACE_LINK);
    if (symlink(absolute, LAST_TRACE_LINK) != 0)
        g_debug("`report` will need the trace's name");
    if (*run->command && !run->stopped_ns && !child_start(&run->child, run->command, error))
        stop(run, NULL);
}

static void note_news(struct run *run, const struct recording_news *news, GError **error)
{
    switch (news->type) {
    case NEWS_STARTED:
        note_start(run, *error ? NULL : error);
        break;
    case NEWS_PROGRESS:
        run->latest = *news;
        note_progress(run);
        break;
    case NEWS_NAMES:
        if (run->wanted_names->len < RELATION_KEY_LIMIT)
            g_array_append_vals(run->wanted_names, news->keys, news->key_count);
        break;
    case NEWS_FINISHED:
        run->latest = *news;
        run->is_complete = true;
        stop(run, news->text);
        break;
    default:
        if (!*error)
            fail(error, "%s", news->text);
    }
}

static void follow(struct run *run, GError **error)
{
    for (;;) {
        bool is_timed = run->duration_ns && run->started_ns && !run->stopped_ns;
        uint64_t deadline_ns = run->started_ns + run->duration_ns;
        uint64_t left_ns = deadline_ns - MIN(deadline_ns, now_ns());
        struct timespec left = {(time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S)};
        struct pollfd sources[] = {{run->recording.channel, POLLIN, 0},
                                   {run->child.signals, POLLIN, 0}};
        ppoll(sources, G_N_ELEMENTS(sources), is_timed ? &left : NULL, NULL);

        struct recording_news news;
        if (sources[0].revents) {
            if (!recording_read_news(&run->recording, &news))
                return;
            note_news(run, &news, error);
        }
        child_notice(&run->child);
        if (run->child.interrupted || (is_timed && now_ns() >= deadline_ns) ||
            (run->started_ns && *run->command && !run->child.pid))
            stop(run, NULL);
    }
}

static void summarize(const struct run *run, const GError *unnamed)
{
    fputs(shows_progress_in_place(run) ? "\r\033[K" : "", stderr);
    if (run->reason)
        fprintf(stderr, "Stopped because %s.\n", run->reason);
    if (unnamed) {
        g_autofree char *cause = text_printable(unnamed->message);
        fprintf(stderr, "Relations go by their numbers: %s\n", cause);
    }
    fputs(run->is_complete ? "Recorded " : "The trace is incomplete, after ", stderr);
    print_counts(run, trace_directory_bytes(run->directory));
    g_autofree char *quoted = g_shell_quote(run->printable_path);
    bool is_plain = g_regex_match_simple("^[\\w./-]+$", run->printable_path, 0, 0);
    fprintf(stderr, ".\nRead it with: pg_lockscope report %s\n",
            is_plain ? run->printable_path : quoted);
    if (run->child.pid && !run->child.interrupted)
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

static void record(struct run *run, struct live *live, const char *tracer, GError **error)
{
    child_prepare(&run->child);
    run->printable_path = text_printable(run->path);
    run->directory = trace_directory_create(run->path, &live->server, error);
    if (run->directory < 0)
        return;
    if (disk_is_nearly_full(run->directory)) {
        fail(error, "the disk of %s is nearly full" HINT "choose another place with -o", run->path);
    } else if (recording_start(&run->recording, live, run->directory, tracer, error)) {
        follow(run, error);
        recording_reap(&run->recording);
        if (!run->is_complete && !*error)
            fail(error, run->started_ns ? "the recording's helpers were killed" HINT "record again"
                                        : "stopped before the recording began");
    }
    live_close(live);
    trace_directory_take_back(run->directory, &live->server);
    if (run->started_ns) {
        g_autoptr(GError) unnamed = NULL;
        relation_names_save(&live->server, run->wanted_names, run->directory, &unnamed);
        summarize(run, unnamed);
    } else {
        trace_directory_empty(run->directory);
        rmdir(run->path);
    }
    child_await(&run->child);
}

static bool read_limits(struct run *run, const char *duration, const char *max_size, GError **error)
{
    if (duration && !duration_parse(duration, &run->duration_ns, error))
        return false;
    if (duration && run->duration_ns == 0)
        return fail(error,
                    "--duration must be above zero" HINT "leave it out to record until Ctrl-C");
    return size_parse(max_size ? max_size : DEFAULT_MAX_SIZE, &run->max_bytes, error) &&
           (run->max_bytes >= SMALLEST_MAX_BYTES || fail(error, "--max-size must be at least 1MB"));
}

int verb_record(int argc, char **argv, GError **error)
{
    struct run run = {.wanted_names = g_array_new(FALSE, FALSE, sizeof(struct relation_key))};
    gboolean raw_queries = false;
    struct server_choice choice = {0};
    char *duration = NULL, *max_size = NULL;
    const struct usage usage = {
        .operands = "[-- COMMAND...]",
        .summary = "Records a running server's lock waits, until Ctrl-C or the end of COMMAND.",
        .examples = "  pg_lockscope record --cluster 15/main --duration 30s\n"
                    "  pg_lockscope record -o before.trace -- pgbench -c 64 -T 20\n",
        .options =
            (GOptionEntry[]){
                {"output", 'o', 0, G_OPTION_ARG_FILENAME, &run.path,
                 "The directory to create (default: pg_lockscope-DATE-TIME.trace)", "TRACE"},
                {"duration", 0, 0, G_OPTION_ARG_FILENAME, &duration, "Stop after this long", "30s"},
                {"max-size", 0, 0, G_OPTION_ARG_FILENAME, &max_size,
                 "Stop when the trace is this large", DEFAULT_MAX_SIZE},
                {"raw-queries", 0, 0, G_OPTION_ARG_NONE, &raw_queries,
                 "Keep literals and comments, and so any secrets in them", NULL},
                {0}},
        .takes_command = true,
        .server = &choice,
    };
    struct live live;
    run.command = cli_parse(&usage, argc, argv, error);
    if (!run.command || !read_limits(&run, duration, max_size, error) ||
        (*run.command && !child_check(run.command, error)) || !cli_connect(&choice, &live, error))
        return EXIT_FAILURE;
    if (!live_claim(&live, JOB_RECORD)) {
        fail(error,
             "another recorder is already running on the server with pid %d" HINT
             "wait for it, or stop it with Ctrl-C",
             live.server.pid);
        return EXIT_FAILURE;
    }
    g_autofree char *tracer = cli_companion(TRACER_PROGRAM, error);
    run.recording.request.raw_queries = raw_queries;
    if (!run.path)
        run.path = default_path();
    if (tracer)
        record(&run, &live, tracer, error);
    return run.child.exit_status;
}
