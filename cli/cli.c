#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/model/overview.h"
#include "common/fail.h"
#include "preload/abi/versions.h"
#include "tracer/server/integrity.h"

/* The manual page and the completion are made from this text: see packaging/. */
static G_NORETURN void print_help(GOptionContext *context)
{
    /* GLib's own --help would turn its ellipsis into "?" in the C locale. */
    g_autofree char *glib_text = g_option_context_get_help(context, TRUE, NULL);
    g_autoptr(GString) text = g_string_new(g_strchomp(glib_text));
    g_string_replace(text, "\u2026", "...", 0);
    g_string_replace(text, "Application Options:", "Options:", 1);
    puts(text->str);
    exit(EXIT_SUCCESS);
}

char **cli_parse(const struct usage *usage, int argc, char **argv, GError **error)
{
    g_autofree char *program = g_strconcat("pg_lockscope ", argv[0], NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", usage->examples, NULL);
    g_set_prgname(program);
    g_autoptr(GOptionContext) context = g_option_context_new(usage->operands);
    g_option_context_set_summary(context, usage->summary);
    g_option_context_set_description(context, examples);
    g_option_context_set_strict_posix(context, usage->takes_command);
    g_option_context_add_main_entries(context, usage->options, NULL);

    if (usage->server) {
        const GOptionEntry choices[] = {
            {"pgdata", 'D', 0, G_OPTION_ARG_FILENAME, &usage->server->directory,
             "The server's data or configuration directory (default: PGDATA)", "DIR"},
            {"cluster", 0, 0, G_OPTION_ARG_FILENAME, &usage->server->cluster,
             "The server, as a Debian cluster", "15/main"},
            {"pid", 0, 0, G_OPTION_ARG_FILENAME, &usage->server->pid,
             "The server, by any of its processes", "N"},
            {0},
        };
        g_option_context_add_main_entries(context, choices, NULL);
    }

    gboolean wants_help = FALSE;
    const GOptionEntry help[] = {
        {"help", 'h', 0, G_OPTION_ARG_NONE, &wants_help, "Show this help", NULL}, {0}};
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, help, NULL);

    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &cause)) {
        fail(error, "%s" HINT "see `%s --help`", cause->message, program);
        return NULL;
    }
    if (wants_help)
        print_help(context);
    argv[argc] = NULL;
    char **operands = argv + 1 + (argv[1] && strcmp(argv[1], "--") == 0);
    if (*operands && !usage->operands) {
        fail(error, "unexpected argument \"%.60s\"" HINT "see `%s --help`", *operands, program);
        return NULL;
    }
    return operands;
}

bool cli_connect(const struct server_choice *choice, struct live *live, GError **error)
{
    struct server server;
    return server_find(choice, &server, error) && live_open(live, &server, error) &&
           integrity_check(live, error) && live_require_active(live, error);
}

GStrv cli_caveats(const struct live *live)
{
    return overview_caveats(&(struct overview){.complete = true,
                                               .untracked_processes = live_unseen_processes(live),
                                               .blind_spots = live_blind_spots(live)});
}

static char *list_strategies(enum strategy_family family)
{
    GString *list = g_string_new(NULL);
    for (enum strategy strategy = 0; strategy < STRATEGY_COUNT; strategy++)
        if (strategies[strategy].applies_to[family])
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", strategies[strategy].name);
    return g_string_free(list, FALSE);
}

bool cli_strategy(enum strategy_family family, const char *text, enum strategy *strategy,
                  GError **error)
{
    *strategy = strategy_by_name(family, text);
    g_autofree char *list = list_strategies(family);
    return *strategy != STRATEGY_COUNT ||
           fail(error, "unknown %s strategy \"%.60s\"" HINT "choose from %s",
                strategy_families[family].noun, text, list);
}

GOptionEntry cli_strategy_option(enum strategy_family family, char *texts[FAMILY_COUNT])
{
    g_autofree char *list = list_strategies(family);
    g_autofree char *help = g_strdup_printf("For %ss: %s", strategy_families[family].noun, list);
    return (GOptionEntry){strategy_families[family].option,
                          0,
                          0,
                          G_OPTION_ARG_FILENAME,
                          &texts[family],
                          g_intern_string(help),
                          "STRATEGY"};
}

char *cli_companion(const char *name, GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *home = g_path_get_dirname(program);
    static const char *const places[] = {".", "../lib", "../share/pg_lockscope"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(home, places[i], name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_canonicalize_filename(path, NULL);
    }
    fail(error,
         "cannot find %s in %s, nor in ../lib or ../share/pg_lockscope" HINT
         "run `make` or `make install` again",
         name, home);
    return NULL;
}

GOptionEntry cli_unknown_version_option(gboolean *is_allowed)
{
    return (GOptionEntry){.long_name = ALLOW_UNKNOWN_OPTION,
                          .arg = G_OPTION_ARG_NONE,
                          .arg_data = is_allowed,
                          .description =
                              "On an unknown major version, use what passes a self-check"};
}
