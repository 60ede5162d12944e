#include "cli/cli.h"

#include <string.h>

#include "common/fail.h"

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

    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &cause)) {
        fail(error, "%s" HINT "see `%s --help`", cause->message, program);
        return NULL;
    }
    argv[argc] = NULL;
    char **operands = argv + 1 + (argv[1] && strcmp(argv[1], "--") == 0);
    if (*operands && !usage->operands) {
        fail(error, "unexpected argument \"%.60s\"" HINT "see `%s --help`", *operands, program);
        return NULL;
    }
    return operands;
}

char *cli_companion(const char *name, GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *home = g_path_get_dirname(program);
    static const char *const places[] = {".", "../lib"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(home, places[i], name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_canonicalize_filename(path, NULL);
    }
    fail(error, "cannot find %s in %s or %s/../lib" HINT "run `make` or `make install` again", name,
         home, home);
    return NULL;
}
