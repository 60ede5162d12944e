#include <stdlib.h>

#include "cli/cli.h"
#include "cli/cluster/load.h"
#include "cli/compare/plan.h"
#include "cli/compare/results.h"
#include "cli/compare/runner.h"
#include "common/output/output.h"

static const struct format_name formats[] = {
    {"text", ".txt"}, {"json", NULL}, {"csv", NULL}, {"svg", NULL}, {0}};
static results_writer *const writers[] = {results_write_text, results_write_json, results_write_csv,
                                          results_write_svg};

/* With -o, the text goes to the terminal too, since a second run would give other figures. */
static bool write_results(const struct comparison *comparison, results_writer *writer,
                          const char *output, GError **error)
{
    (output ? results_write_text : writer)(stdout, comparison);
    for (guint i = 0; !output && writer == results_write_csv && i < comparison->notes->len; i++)
        fprintf(stderr, "pg_lockscope: note: %s\n", (char *)comparison->notes->pdata[i]);
    FILE *out = output ? output_open(output, error) : NULL;
    if (out)
        writer(out, comparison);
    return !output || (out && output_close(out, output, error));
}

static GOptionEntry strategies_option(enum strategy_family family, struct compare_options *options)
{
    GOptionEntry entry = cli_strategy_option(family, (char *[FAMILY_COUNT]){0});
    entry.arg = G_OPTION_ARG_FILENAME_ARRAY;
    entry.arg_data = &options->strategies[family];
    entry.arg_description = "S,...";
    return entry;
}

static char **parse(struct compare_options *options, int argc, char **argv, GError **error)
{
    const GOptionArg one = G_OPTION_ARG_FILENAME, many = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry entries[] = {
        strategies_option(FAMILY_SPINLOCK, options),
        strategies_option(FAMILY_LWLOCK, options),
        {"clients", 0, 0, many, &options->clients,
         "Put each in place of " CLIENTS_PLACEHOLDER " in COMMAND", "1,8,128"},
        {"duration", 0, 0, one, &options->duration,
         "The time for each number of clients and setting", "1m"},
        {"slice", 0, 0, one, &options->slice,
         "The time between switches (default: fitted to the load)", "100ms"},
        {"format", 0, 0, one, &options->format, "One of text, json, csv, svg", "FORMAT"},
        {"output", 'o', 0, one, &options->output,
         "Also write a new file; its extension picks the format", "FILE"},
        {"throwaway", 0, 0, G_OPTION_ARG_NONE, &options->throwaway,
         "Run on a new, temporary cluster; the next six imply this", NULL},
        {"setting", 0, 0, many, &options->settings, "Restart it with each of these values",
         "NAME=V,..."},
        {"restarts", 0, 0, one, &options->restarts, "How often to restart with each value",
         G_STRINGIFY(DEFAULT_RESTARTS)},
        {"config", 0, 0, one, &options->config, "Add this file to its postgresql.conf", "FILE"},
        {"init", 0, 0, one, &options->init, "Fill it with this psql script, not with pgbench -i",
         "FILE"},
        {"scale", 0, 0, one, &options->scale, "The scale for pgbench -i",
         G_STRINGIFY(DEFAULT_SCALE)},
        {"bindir", 0, 0, one, &options->bindir, "Where its postgres and initdb are", "DIR"},
        {0},
    };
    const struct usage usage = {
        .operands = "[-- COMMAND...]",
        .summary =
            "Measures strategies against stock, under COMMAND or the traffic that is there.\n"
            "With no strategy named, tries adaptive for both kinds of lock.",
        .examples = "  pg_lockscope compare --duration 10m\n"
                    "  pg_lockscope compare --lwlock hint,ttas,adaptive -- pgbench -S -c 100 -j 4\n"
                    "  pg_lockscope compare --spin tas,ttas --clients 1,8,64 -o scaling.svg \\\n"
                    "      -- pgbench -S -c {clients} -j 4\n"
                    "  pg_lockscope compare --setting wal_buffers=64kB,16MB -- pgbench -N -c 64\n",
        .options = entries,
        .takes_command = true,
        .server = &options->server,
    };
    return cli_parse(&usage, argc, argv, error);
}

int verb_compare(int argc, char **argv, GError **error)
{
    struct compare_options options = {0};
    struct live live = {0};
    struct comparison comparison = {.live = &live,
                                    .plan.command = parse(&options, argc, argv, error)};
    if (!comparison.plan.command)
        return EXIT_FAILURE;
    const char *output = g_strcmp0(options.output, "-") == 0 ? NULL : options.output;
    int format = output_choose_format(formats, options.format, output, error);
    if (format < 0 || !compare_plan_read(&options, &comparison.plan, error) ||
        !output_check(output, error) ||
        (!comparison.plan.recipe && !cli_connect(&options.server, &live, error)))
        return EXIT_FAILURE;
    bool has_run = comparison_run(&comparison, error);
    bool has_written = comparison.measured->len > 0 &&
                       write_results(&comparison, writers[format], output, has_run ? error : NULL);
    return has_run && has_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
