#include "cli/cluster/pgbench.h"

#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/process.h"
#include "preload/abi/versions.h"

#define READ_BYTES 65536
#define KEPT_BYTES (4 << 20)

/* These exec the program that they are given, so it keeps the pid that we started. */
static const char *const wrappers[] = {"env", "taskset", "numactl", "nice", "chrt", NULL};

static int find_program(char **command)
{
    for (int i = 0; command[i]; i++) {
        g_autofree char *name = g_path_get_basename(command[i]);
        if (strcmp(name, "pgbench") == 0)
            return i;
        if (i == 0 && !g_strv_contains(wrappers, name))
            break;
    }
    return -1;
}

enum { OPERAND = 1, LOG_PREFIX, AGGREGATE, SAMPLING, OTHER };

/* Those of the known versions that matter here or take a value. */
static const struct option long_options[] = {
    {"aggregate-interval", required_argument, NULL, AGGREGATE},
    {"builtin", required_argument, NULL, OTHER},
    {"client", required_argument, NULL, 'c'},
    {"dbname", required_argument, NULL, OPERAND},
    {"define", required_argument, NULL, OTHER},
    {"file", required_argument, NULL, OTHER},
    {"fillfactor", required_argument, NULL, OTHER},
    {"host", required_argument, NULL, 'h'},
    {"index-tablespace", required_argument, NULL, OTHER},
    {"init-steps", required_argument, NULL, OTHER},
    {"initialize", no_argument, NULL, 'i'},
    {"jobs", required_argument, NULL, OTHER},
    {"latency-limit", required_argument, NULL, OTHER},
    {"log", no_argument, NULL, 'l'},
    {"log-prefix", required_argument, NULL, LOG_PREFIX},
    {"max-tries", required_argument, NULL, OTHER},
    {"partition-method", required_argument, NULL, OTHER},
    {"partitions", required_argument, NULL, OTHER},
    {"port", required_argument, NULL, 'p'},
    {"progress", required_argument, NULL, OTHER},
    {"protocol", required_argument, NULL, OTHER},
    {"random-seed", required_argument, NULL, OTHER},
    {"rate", required_argument, NULL, OTHER},
    {"sampling-rate", required_argument, NULL, SAMPLING},
    {"scale", required_argument, NULL, OTHER},
    {"show-script", required_argument, NULL, OTHER},
    {"tablespace", required_argument, NULL, OTHER},
    {"time", required_argument, NULL, 'T'},
    {"transactions", required_argument, NULL, 't'},
    {"username", required_argument, NULL, OTHER},
    {0},
};

/* All but -d, which is --debug or --dbname, depending on the version. */
#define SHORT_OPTIONS "-b:c:CD:f:F:h:iI:j:lL:M:nNp:P:qrR:s:St:T:U:v"

static void note_option(struct pgbench_options *options, int letter, const char *value)
{
    options->counts_transactions |= letter == 't';
    options->initializes |= letter == 'i';
    options->aggregates |= letter == AGGREGATE;
    options->has_d |= letter == 'd';
    /* A database name may be a connection string. */
    options->names_server |=
        letter == 'h' || letter == 'p' ||
        ((letter == OPERAND || letter == 'd') &&
         g_regex_match_simple("://|\\b(host|hostaddr|port|service) *=", value, G_REGEX_RAW, 0));
    if (letter == 'c')
        options->clients = strtoul(value, NULL, 10);
    else if (letter == 'T')
        options->seconds = strtoul(value, NULL, 10);
    else if (letter == SAMPLING)
        options->sampling_rate = g_ascii_strtod(value, NULL);
    else if (letter == LOG_PREFIX)
        options->log_prefix = value;
    else if (letter == 'l' && !options->log_prefix)
        options->log_prefix = "pgbench_log";
}

struct pgbench_options pgbench_arguments(char **arguments, unsigned version)
{
    struct pgbench_options options = {.sampling_rate = 1};
    const char *letters =
        version_nearest(version)->pgbench_d_is_dbname ? SHORT_OPTIONS "d:" : SHORT_OPTIONS "d";
    int count = (int)g_strv_length(arguments);
    opterr = optind = 0;
    for (int letter; (letter = getopt_long(count, arguments, letters, long_options, NULL)) != -1;) {
        note_option(&options, letter, optarg ? optarg : "");
        /* An unknown letter, as in -dinventory: pgbench will refuse it with a better message. */
        if (letter == '?' && g_ascii_isgraph(optopt))
            options.initializes = false;
    }
    /* What follows "--" is the database. */
    for (int i = optind; i < count; i++)
        note_option(&options, OPERAND, arguments[i]);
    return options;
}

static void before_exec(void *data G_GNUC_UNUSED)
{
    process_prepare_exec(SIGTERM);
}

/* Asks through the command's wrappers, since env may choose the program. 0 if it does not say. */
static unsigned program_version(char **command, int program)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (int i = 0; i <= program; i++)
        g_strv_builder_add(builder, command[i]);
    g_strv_builder_add(builder, "--version");
    g_auto(GStrv) question = g_strv_builder_end(builder);
    g_autofree char *answer = NULL;
    g_spawn_sync(NULL, question, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                 before_exec, NULL, &answer, NULL, NULL, NULL);
    return answer ? strtoul(answer + strcspn(answer, "0123456789"), NULL, 10) : 0;
}

struct pgbench_options pgbench_options(char **command)
{
    int program = find_program(command);
    struct pgbench_options options = {.sampling_rate = 1};
    if (program >= 0)
        options = pgbench_arguments(command + program, NEWEST_MAJOR);
    unsigned version = options.has_d ? program_version(command, program) : 0;
    if (version)
        options = pgbench_arguments(command + program, version);
    options.program = program;
    return options;
}

/* CLIENT NUMBER LATENCY_US SCRIPT EPOCH_S EPOCH_US [...], where the latency may be a word. */
static bool parse_line(const char *line, struct transaction *transaction)
{
    enum { LATENCY = 2, SECONDS = 4, MICROSECONDS, FIELDS };
    uint64_t fields[FIELDS];
    enum outcome outcome = OUTCOME_DONE;
    for (int i = 0; i < FIELDS; i++) {
        char *end;
        fields[i] = strtoull(line, &end, 10);
        if (i == LATENCY && g_ascii_isalpha(*line))
            outcome = g_str_has_prefix(line, "skipped") ? OUTCOME_SKIPPED : OUTCOME_FAILED;
        else if (!g_ascii_isdigit(*line))
            return false;
        line = strchrnul(end, ' ');
        line += *line == ' ';
    }
    *transaction =
        (struct transaction){outcome, fields[SECONDS] * NS_PER_S + fields[MICROSECONDS] * NS_PER_US,
                             fields[LATENCY] * NS_PER_US};
    return fields[LATENCY] < INT64_MAX / NS_PER_US;
}

struct thread_log {
    int file;
    off_t read_to, freed_to;
    uint64_t last_unix_ns;
};

struct pgbench_log {
    char *path; /* of the first thread's file */
    bool is_ours;
    GArray *threads;
};

struct pgbench_log *pgbench_log_new(const char *prefix, pid_t pgbench, bool is_ours)
{
    struct pgbench_log *log = g_new(struct pgbench_log, 1);
    *log = (struct pgbench_log){g_strdup_printf("%s.%d", prefix, pgbench), is_ours,
                                g_array_new(FALSE, FALSE, sizeof(struct thread_log))};
    return log;
}

static char *thread_path(const struct pgbench_log *log, guint thread)
{
    return thread ? g_strdup_printf("%s.%u", log->path, thread) : g_strdup(log->path);
}

void pgbench_log_free(struct pgbench_log *log)
{
    for (guint i = 0; i < log->threads->len; i++) {
        g_autofree char *path = thread_path(log, i);
        if (log->is_ours)
            unlink(path);
        close(g_array_index(log->threads, struct thread_log, i).file);
    }
    g_array_unref(log->threads);
    g_free(log->path);
    g_free(log);
}

static bool open_next_thread(struct pgbench_log *log)
{
    g_autofree char *path = thread_path(log, log->threads->len);
    struct thread_log thread = {.file = open(path, (log->is_ours ? O_RDWR : O_RDONLY) | O_CLOEXEC)};
    if (thread.file >= 0)
        g_array_append_val(log->threads, thread);
    return thread.file >= 0;
}

/* A line that is still being written is left for the next time. Returns whether more may follow. */
static bool read_lines(struct thread_log *thread, transaction_taker *take, void *data)
{
    char text[READ_BYTES], *line = text;
    ssize_t length = pread(thread->file, text, sizeof text, thread->read_to);
    for (char *end; length > 0 && (end = memchr(line, '\n', text + length - line));
         line = end + 1) {
        struct transaction transaction;
        *end = '\0';
        if (parse_line(line, &transaction)) {
            thread->last_unix_ns = transaction.end_unix_ns;
            take(&transaction, data);
        }
    }
    thread->read_to += line - text;
    return length == sizeof text && line > text;
}

bool pgbench_log_read(struct pgbench_log *log, transaction_taker *take, void *data)
{
    while (open_next_thread(log))
        continue;
    for (guint i = 0; i < log->threads->len; i++) {
        struct thread_log *thread = &g_array_index(log->threads, struct thread_log, i);
        while (read_lines(thread, take, data))
            continue;
        /* On a large server, the log grows by gigabytes a minute. */
        if (log->is_ours && thread->read_to - thread->freed_to > KEPT_BYTES) {
            fallocate(thread->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, thread->read_to);
            thread->freed_to = thread->read_to;
        }
    }
    return log->threads->len > 0;
}

uint64_t pgbench_log_complete_until(const struct pgbench_log *log)
{
    uint64_t until = log->threads->len ? UINT64_MAX : 0;
    for (guint i = 0; i < log->threads->len; i++)
        until = MIN(until, g_array_index(log->threads, struct thread_log, i).last_unix_ns);
    return until;
}
