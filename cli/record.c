#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/record/run.h"
#include "common/fail.h"
#include "common/process.h"
#include "common/units.h"

#define DEFAULT_MAX_SIZE "1GB"
#define SMALLEST_MAX_BYTES (UINT64_C(1) << 20)
#define MOST_WAITS_PER_SECOND 100000000
#define RATE_HINT HINT "write it like 5000/s"

struct options {
    char *duration, *max_size, *last, *stream, **triggers;
    gboolean raw_queries;
};

static bool read_time(const char *option, const char *text, uint64_t *ns, GError **error)
{
    return !text ||
           (duration_parse(text, ns, error) &&
            (*ns > 0 || fail(error, "%s must be above zero" HINT "or leave it out", option)));
}

/* Of several triggers of one kind, the lowest fires whenever any does. */
static void keep_lowest(uint64_t *trigger, uint64_t value)
{
    *trigger = *trigger ? MIN(*trigger, value) : value;
}

static bool read_trigger_time(const char *text, struct recorder_request *request, GError **error)
{
    g_autofree char *number = g_strstrip(g_strdup(text));
    uint64_t ns;
    if (!read_time("--trigger", text, &ns, error))
        return false;
    if (!number[strspn(number, "0123456789.")])
        return fail(error,
                    "--trigger %.20s has no unit" HINT
                    "write %.20sms for the length of a wait, or %.20s/s for a rate of waits",
                    number, number, number);
    keep_lowest(&request->trigger_ns, ns);
    return true;
}

static bool read_trigger(const char *text, struct recorder_request *request, GError **error)
{
    const char *slash = strchr(text, '/');
    if (!slash)
        return read_trigger_time(text, request, error);
    g_autofree char *number = g_strstrip(g_strndup(text, slash - text));
    g_autofree char *unit = g_strstrip(g_strdup(slash + 1));
    g_autofree char *one_unit = g_strconcat("1", unit, NULL);
    guint64 count;
    uint64_t unit_ns;
    if (!g_ascii_string_to_unsigned(number, 10, 1, G_MAXINT32, &count, NULL) || !*unit ||
        strpbrk(unit, "0123456789.") || !duration_parse(one_unit, &unit_ns, NULL))
        return fail(error, "\"%.60s\" is not a rate of waits" RATE_HINT, text);
    uint64_t per_second = count * NS_PER_S / unit_ns;
    if (per_second == 0)
        return fail(error, "--trigger %.60s is less than one wait a second" RATE_HINT, text);
    if (per_second > MOST_WAITS_PER_SECOND)
        return fail(error, "--trigger %.60s is too high: no server reaches it" RATE_HINT, text);
    keep_lowest(&request->trigger_per_second, per_second);
    return true;
}

static bool read_stream(const struct options *options, struct record_plan *plan, GError **error)
{
    if (plan->path || options->last || options->max_size)
        return fail(error, "a stream is stored by the relay daemon, not on this machine" HINT
                           "give --stream without -o, --last and --max-size");
    g_autofree char *url = g_ascii_strdown(options->stream, -1);
    bool has_scheme = strstr(g_strstrip(url), "://");
    if (!g_regex_match_simple("^(net6?://)?[][a-z0-9.:_-]{1,255}/?$", url, G_REGEX_RAW, 0))
        return fail(error,
                    "\"%.60s\" is not the address of a relay daemon" HINT
                    "write it as net://HOST[:CONTROL_PORT[:DATA_PORT]]",
                    options->stream);
    g_snprintf(plan->request.stream_url, sizeof plan->request.stream_url, "%s%s",
               has_scheme ? "" : "net://", url);
    return true;
}

static bool read_plan(const struct options *options, struct record_plan *plan, GError **error)
{
    struct recorder_request *request = &plan->request;
    request->raw_queries = options->raw_queries;
    if (options->triggers && !options->last)
        return fail(error, "--trigger works only together with --last" HINT "add --last 60s");
    for (char **trigger = options->triggers; trigger && *trigger; trigger++)
        if (!read_trigger(*trigger, request, error))
            return false;
    return read_time("--duration", options->duration, &request->duration_ns, error) &&
           read_time("--last", options->last, &request->last_ns, error) &&
           size_parse(options->max_size ?: DEFAULT_MAX_SIZE, &request->max_bytes, error) &&
           (request->max_bytes >= SMALLEST_MAX_BYTES ||
            fail(error, "--max-size must be at least 1MB" HINT "give a unit, as in 500MB")) &&
           (!options->stream || read_stream(options, plan, error)) &&
           (!*plan->command || command_check(plan->command, error));
}

int verb_record(int argc, char **argv, GError **error)
{
    struct server_choice choice = {0};
    struct options options = {0};
    struct record_plan plan = {0};
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &plan.path,
         "The directory to create (default: pg_lockscope-DATE-TIME.trace)", "TRACE"},
        {"duration", 0, 0, G_OPTION_ARG_FILENAME, &options.duration, "Stop after this long", "30s"},
        {"max-size", 0, 0, G_OPTION_ARG_FILENAME, &options.max_size,
         "Keep the trace within this size, by dropping its oldest parts", DEFAULT_MAX_SIZE},
        {"raw-queries", 0, 0, G_OPTION_ARG_NONE, &options.raw_queries,
         "Keep literals and comments, and so any secrets in them", NULL},
        {"last", 0, 0, G_OPTION_ARG_FILENAME, &options.last,
         "Keep this long in memory; save it on SIGUSR1, on a trigger and at the end", "60s"},
        {"trigger", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.triggers,
         "Save when a wait is this long, or waits come at this rate", "50ms|5000/s"},
        {"stream", 0, 0, G_OPTION_ARG_FILENAME, &options.stream,
         "Send the trace to an lttng-relayd", "net://HOST"},
        {0},
    };
    const struct usage usage = {
        .operands = "[-- COMMAND...]",
        .summary = "Records a running server's lock waits, until Ctrl-C or the end of COMMAND.",
        .examples = "  pg_lockscope record --cluster 15/main --duration 30s\n"
                    "  pg_lockscope record -o before.trace -- pgbench -c 64 -T 20\n"
                    "  pg_lockscope record --last 60s --trigger 50ms\n",
        .options = entries,
        .takes_command = true,
        .server = &choice,
    };
    struct live live;
    plan.command = cli_parse(&usage, argc, argv, error);
    if (!plan.command || !read_plan(&options, &plan, error) || !cli_connect(&choice, &live, error))
        return EXIT_FAILURE;
    if (live_claim(&live, JOB_RECORD))
        return record_run(&plan, &live, error);
    fail(error,
         "another recorder is already running on the server with pid %d" HINT
         "wait for it, or stop it with Ctrl-C",
         live.server.pid);
    return EXIT_FAILURE;
}
