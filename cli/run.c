#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "common/fail.h"
#include "preload/abi/versions.h"

/* The file for the cluster in `pg_ctlcluster 15 main`, `15/main` or `postgresql@15-main`. */
static char *environment_file(char **command)
{
    g_autofree char *line = g_strjoinv(" ", command + 1);
    g_autoptr(GRegex) pattern =
        g_regex_new("(?:^|[ @])(\\d+)[ /-]([\\w.-]+?)(?:\\.service)?(?: |$)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, line, 0, &match))
        return g_strdup("/etc/postgresql/VERSION/CLUSTER/environment");
    return g_match_info_expand_references(match, "/etc/postgresql/\\1/\\2/environment", NULL);
}

/* Refuses a launcher that would start the server without the library, and so cost a restart. */
static bool check_environment_is_kept(char **command, char **settings, GError **error)
{
    g_autofree char *program = g_path_get_basename(command[0]);
    if (g_str_equal(program, "sudo") || g_str_equal(program, "doas"))
        return fail(error,
                    "%s drops LD_PRELOAD, so nothing was started" HINT
                    "put it first: %s -u postgres pg_lockscope run -- pg_ctl start",
                    program, program);
    bool is_service = g_str_equal(program, "systemctl") || g_str_equal(program, "service");
    if (!is_service && strcmp(program, "pg_ctlcluster") != 0)
        return true;

    g_autofree char *file = environment_file(command);
    g_autoptr(GString) cluster_lines = g_string_new(NULL);
    g_autoptr(GString) unit_lines = g_string_new(
        "\nWithout pg_ctlcluster (as on RPM systems), run `systemctl edit UNIT` and add:"
        "\n  [Service]");
    for (char **setting = settings; *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        g_string_append_printf(cluster_lines, "\n  %s = '%s'", parts[0], parts[1]);
        g_string_append_printf(unit_lines, "\n  Environment=%s", *setting);
    }
    return fail(error,
                "%s drops the environment, so the library would not load; nothing was started" HINT
                "add this to %s, and restart the cluster:%s%s",
                program, file, cluster_lines->str, is_service ? unit_lines->str : "");
}

static char **build_settings(char *strategy_texts[FAMILY_COUNT], bool allows_unknown,
                             GError **error)
{
    g_autofree char *library = cli_companion("libpg_lockscope.so", error);
    if (!library)
        return NULL;
    if (strpbrk(library, " :")) {
        fail(error,
             "LD_PRELOAD cannot name %s, which has a space or colon" HINT
             "install it elsewhere: make install PREFIX=DIR",
             library);
        return NULL;
    }
    g_auto(GStrv) settings = g_environ_setenv(NULL, "LD_PRELOAD", library, TRUE);
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        const char *variable = strategy_families[family].variable;
        const char *text = strategy_texts[family] ? strategy_texts[family] : g_getenv(variable);
        enum strategy strategy;
        if (!text || (!*text && !strategy_texts[family]))
            continue;
        if (!cli_strategy(family, text, &strategy, error))
            return NULL;
        settings = g_environ_setenv(settings, variable, strategies[strategy].name, TRUE);
    }
    if (allows_unknown)
        settings = g_environ_setenv(settings, ALLOW_UNKNOWN_VARIABLE, "1", TRUE);
    return g_steal_pointer(&settings);
}

int verb_run(int argc, char **argv, GError **error)
{
    char *strategy_texts[FAMILY_COUNT] = {0};
    gboolean allows_unknown = FALSE;
    const struct usage usage = {
        .operands = "-- COMMAND...",
        .summary = "Runs COMMAND so that the server which it starts has the library preloaded.",
        .examples = "  pg_lockscope run -- pg_ctl -D /srv/data start\n"
                    "  pg_lockscope run --spin ttas-hint -- postgres -D /srv/data\n",
        .options = (GOptionEntry[]){cli_strategy_option(FAMILY_SPINLOCK, strategy_texts),
                                    cli_strategy_option(FAMILY_LWLOCK, strategy_texts),
                                    cli_unknown_version_option(&allows_unknown),
                                    {0}},
        .takes_command = true,
    };
    char **command = cli_parse(&usage, argc, argv, error);
    if (command && !*command)
        fail(error, "there is no command to run" HINT "pg_lockscope run -- pg_ctl start");
    if (!command || !*command)
        return EXIT_FAILURE;
    g_auto(GStrv) settings = build_settings(strategy_texts, allows_unknown, error);
    if (!settings || !check_environment_is_kept(command, settings, error))
        return EXIT_FAILURE;

    g_autofree char *others = g_strdup(g_getenv("LD_PRELOAD"));
    for (char **setting = settings; *setting; setting++)
        putenv(g_strdup(*setting));
    if (others && *others && !strstr(others, g_getenv("LD_PRELOAD")))
        putenv(g_strconcat(settings[0], ":", others, NULL));
    else if (others && *others)
        g_setenv("LD_PRELOAD", others, TRUE);

    execvp(command[0], command);
    fail(error,
         "cannot run %s: %s" HINT "give its full path, such as /usr/lib/postgresql/15/bin/pg_ctl",
         command[0], g_strerror(errno));
    return EXIT_FAILURE;
}
