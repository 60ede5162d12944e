#include <stdlib.h>
#include <unistd.h>

#include "analyzer/symbols/debug_files.h"
#include "cli/cli.h"
#include "cli/top/screen.h"
#include "cli/top/views.h"
#include "common/fail.h"
#include "common/output/output.h"

#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (600 * NS_PER_S)
#define NAMES_PATIENCE_NS (300 * NS_PER_MS)

static bool parse_interval(const char *text, uint64_t *ns, GError **error)
{
    return duration_parse(text, ns, error) &&
           ((*ns >= SHORTEST_INTERVAL_NS && *ns <= LONGEST_INTERVAL_NS) ||
            fail(error, "--interval %.60s is out of range" HINT "give from 100ms to 10min", text));
}

static bool print_once(struct watch *watch, uint64_t interval_ns, bool as_json, GError **error)
{
    for (uint64_t end_ns = now_ns() + interval_ns; now_ns() < end_ns;) {
        uint64_t next_ns = watch_sample(watch, end_ns), now = now_ns();
        g_usleep((next_ns - MIN(next_ns, now)) / NS_PER_US);
        if (!watch_check_server(watch, error))
            return false;
    }
    g_autoptr(Snapshot) snapshot = watch_snapshot(watch, NAMES_PATIENCE_NS);
    if (!watch_check_segment(watch, error))
        return false;
    (as_json ? view_print_json : view_print_text)(stdout, snapshot);
    return true;
}

int verb_top(int argc, char **argv, GError **error)
{
    struct server_choice choice = {0};
    char *format_text = NULL, *interval_text = NULL;
    g_auto(GStrv) debug_directories = NULL;
    const struct usage usage = {
        .summary = "Ranks a running server's locks by the time lost to them, and lists the waits\n"
                   "in progress with their holders. When piped, prints one interval and ends.",
        .examples = "  pg_lockscope top --cluster 15/main\n"
                    "  pg_lockscope top --interval 5s --format json\n",
        .options = (GOptionEntry[]){{"interval", 0, 0, G_OPTION_ARG_FILENAME, &interval_text,
                                     "Between refreshes, or to sample for (default: 1s)", "TIME"},
                                    {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_text,
                                     "Print once, as one of text, json", "FORMAT"},
                                    {"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY,
                                     &debug_directories, "Look for debug files here too", "DIR"},
                                    {0}},
        .server = &choice,
    };
    int as_json = false;
    uint64_t interval_ns = NS_PER_S;
    struct live live;
    if (!cli_parse(&usage, argc, argv, error) ||
        (as_json = output_choose_format(text_or_json, format_text, NULL, error)) < 0 ||
        (interval_text && !parse_interval(interval_text, &interval_ns, error)) ||
        !debug_files_search(debug_directories, error) || !cli_connect(&choice, &live, error))
        return EXIT_FAILURE;

    struct watch *watch = watch_new(&live);
    bool ok = !format_text && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)
                  ? screen_run(watch, interval_ns, error)
                  : print_once(watch, interval_ns, as_json, error);
    watch_free(watch);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
