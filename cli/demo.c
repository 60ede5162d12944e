#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/cluster/throwaway.h"
#include "common/fail.h"
#include "common/output/output.h"
#include "common/process.h"
#include "common/units.h"
#include "tracer/record/recorder.h"

#define CLIENTS 64
#define DEFAULT_DURATION "8s"
#define LONGEST_DURATION_NS (600 * NS_PER_S)
/* One for each kind of lock. */
#define DEFAULT_WORKLOADS "btree_right_leaf pgss_spinlock"
#define WORKLOAD_HINT "run one workload at a time; some need PostgreSQL's contrib modules"

struct demo {
    char *folder;     /* of all workloads */
    GPtrArray *names; /* of the chosen ones */
    char *trace;
    unsigned seconds;
    struct throwaway cluster;
};

static char *workload_file(const struct demo *demo, guint index, const char *file)
{
    return g_build_filename(demo->folder, demo->names->pdata[index], file, NULL);
}

static GStrv list_workloads(const char *folder)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autofree struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        g_autofree char *load = g_build_filename(folder, entries[i]->d_name, "load.sql", NULL);
        if (g_file_test(load, G_FILE_TEST_EXISTS))
            g_strv_builder_add(names, entries[i]->d_name);
        free(entries[i]);
    }
    return g_strv_builder_end(names);
}

static bool choose_workloads(struct demo *demo, char **operands, GStrv known, const char *list,
                             GError **error)
{
    g_autofree char *line = g_strjoinv(" ", operands);
    g_auto(GStrv) words =
        g_strsplit_set(line[strspn(line, " ,")] ? line : DEFAULT_WORKLOADS, " ,", 0);
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        char **name = known;
        while (*name && !text_same_name(*word, *name))
            name++;
        if (!*name)
            return fail(error, "\"%.60s\" is not a workload" HINT "choose from %s", *word, list);
        if (!g_ptr_array_find(demo->names, *name, NULL))
            g_ptr_array_add(demo->names, *name);
    }
    return true;
}

static bool read_seconds(const char *text, unsigned *seconds, GError **error)
{
    uint64_t ns;
    if (!duration_parse(text, &ns, error))
        return false;
    *seconds = (ns + NS_PER_S / 2) / NS_PER_S;
    return (ns >= NS_PER_S && ns <= LONGEST_DURATION_NS) ||
           fail(error, "--duration %.60s is out of range" HINT "give from 1s to 10min", text);
}

static char *configuration(const struct demo *demo)
{
    GString *text = g_string_new("fsync = off\n");
    for (guint i = 0; i < demo->names->len; i++) {
        g_autofree char *path = workload_file(demo, i, "postgresql.conf");
        g_autofree char *lines = NULL;
        if (g_file_get_contents(path, &lines, NULL, NULL))
            g_string_append(text, lines);
    }
    return g_string_free(text, FALSE);
}

static void announce(const char *step)
{
    printf("\n== %s\n", step);
    fflush(stdout);
}

static bool prepare(struct demo *demo, GError **error)
{
    announce("pg_lockscope run -- postgres, on a throwaway cluster");
    if (!throwaway_start(&demo->cluster, (char *[]){NULL}, error) ||
        verb_status(1, (char *[]){"status", NULL}, error) != EXIT_SUCCESS)
        return false;
    for (guint i = 0; i < demo->names->len; i++) {
        g_autofree char *file = workload_file(demo, i, "setup.sql");
        if (!throwaway_run_script(&demo->cluster, file, "a workload's set-up failed", WORKLOAD_HINT,
                                  error))
            return false;
    }
    return true;
}

/* Runs as a job, so that it ends with us and makes its link in the scratch directory. */
static bool record(struct demo *demo, char *pgbench, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return false;
    g_autofree char *seconds = g_strdup_printf("%u", demo->seconds);
    g_autoptr(GString) step = g_string_new(NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_string_printf(step, "pg_lockscope record -- pgbench, with %d clients for %s s:", CLIENTS,
                    seconds);
    g_strv_builder_add_many(builder, self, "record", "-o", demo->trace, "--", pgbench, "-n", "-j",
                            "2", "-c", G_STRINGIFY(CLIENTS), "-T", seconds, NULL);
    for (guint i = 0; i < demo->names->len; i++) {
        /* Without a weight, pgbench would look for one after any "@" in the path. */
        g_autofree char *script = workload_file(demo, i, "load.sql@1");
        g_strv_builder_add_many(builder, "-f", script, NULL);
        g_string_append_printf(step, " %s", (char *)demo->names->pdata[i]);
    }
    announce(step->str);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    const struct passwd caller = {.pw_uid = geteuid(), .pw_gid = getegid()};
    return throwaway_run(&demo->cluster, command, &caller, "recording the load failed",
                         "correct that, and try again", error);
}

static bool show(struct demo *demo, const char *bindir, const char *kept_trace, GError **error)
{
    g_autofree char *daemon = recorder_find_daemon(error);
    g_autofree char *library = daemon ? cli_companion("libpg_lockscope.so", error) : NULL;
    g_autofree char *config = configuration(demo);
    const struct throwaway_recipe recipe = {.library = library,
                                            .bindir = bindir,
                                            .config = config,
                                            .config_hint = WORKLOAD_HINT,
                                            .clients = CLIENTS};
    interrupt_catch();
    if (!library || !throwaway_create(&demo->cluster, &recipe, error))
        return false;
    demo->trace = kept_trace ? g_canonicalize_filename(kept_trace, NULL)
                             : g_build_filename(demo->cluster.scratch.path, "trace", NULL);
    g_autofree char *pgbench = throwaway_program(&demo->cluster, "pgbench", error);
    if (!pgbench || !prepare(demo, error) || !record(demo, pgbench, error))
        return false;
    announce("pg_lockscope report");
    return verb_report(2, (char *[]){"report", demo->trace, NULL}, error) == EXIT_SUCCESS;
}

int verb_demo(int argc, char **argv, GError **error)
{
    g_autofree char *folder = cli_companion("workloads", error);
    if (!folder)
        return EXIT_FAILURE;
    g_auto(GStrv) known = list_workloads(folder);
    g_autofree char *list = g_strjoinv(", ", known);
    g_autofree char *summary =
        g_strconcat("Starts a throwaway cluster, records it under load, reports, and removes it.\n"
                    "The default load is " DEFAULT_WORKLOADS ".\n\nWORKLOAD is any of ",
                    list, NULL);
    char *duration = NULL, *bindir = NULL, *kept_trace = NULL;
    const struct usage usage = {
        .operands = "[WORKLOAD...]",
        .summary = summary,
        .examples =
            "  pg_lockscope demo\n"
            "  pg_lockscope demo hot_sequence --duration 20s\n"
            "  pg_lockscope demo -o demo.trace && pg_lockscope report demo.trace -o demo.html\n",
        .options = (GOptionEntry[]){{"duration", 0, 0, G_OPTION_ARG_FILENAME, &duration,
                                     "How long the load runs", DEFAULT_DURATION},
                                    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &kept_trace,
                                     "Keep the trace, in this new directory", "TRACE"},
                                    {"bindir", 0, 0, G_OPTION_ARG_FILENAME, &bindir,
                                     "Where postgres, initdb, psql and pgbench are", "DIR"},
                                    {0}},
    };
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    struct demo demo = {.folder = folder, .names = names};
    char **operands = cli_parse(&usage, argc, argv, error);
    if (!operands || !choose_workloads(&demo, operands, known, list, error) ||
        !read_seconds(duration ?: DEFAULT_DURATION, &demo.seconds, error) ||
        (kept_trace && !output_check(kept_trace, error)))
        return EXIT_FAILURE;
    bool ok = show(&demo, bindir, kept_trace, error);
    throwaway_remove(&demo.cluster);
    g_free(demo.trace);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
