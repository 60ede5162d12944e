#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "common/fail.h"

static const struct {
    const char *name;
    verb_function *run;
    const char *summary;
} verbs[] = {
    {"run", verb_run, "start a server with the library preloaded"},
    {"attach", verb_attach, "load the library into a running server"},
    {"detach", verb_detach, "return to stock, and switch the hooks off"},
    {"status", verb_status, "show what is hooked and which strategies are in force"},
    {"top", verb_top, "watch a running server's lock waits, and who holds the locks"},
    {"set", verb_set, "change how a running server waits"},
    {"record", verb_record, "record a running server's lock waits into a trace"},
    {"report", verb_report, "rank the locks and waiting stacks of a trace"},
    {"diff", verb_diff, "show what grew and shrank between two traces"},
    {"compare", verb_compare, "measure strategies against stock, under load"},
    {"demo", verb_demo, "record and report a throwaway cluster, to see what this does"},
};

static void print_usage(FILE *out)
{
    fputs("pg_lockscope shows where PostgreSQL waits for spinlocks and LWLocks.\n\n"
          "Usage: pg_lockscope VERB [OPTION...]\n\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        fprintf(out, "  %-8s %s\n", verbs[i].name, verbs[i].summary);
    fputs("\n`pg_lockscope help VERB` shows a verb's options and examples, and\n"
          "`pg_lockscope --version` the version.\n",
          out);
}

static bool is_help(const char *word)
{
    return text_same_name(word, "help") || text_same_name(word, "-h");
}

static int dispatch(int argc, char **argv, GError **error)
{
    char *verb_help[] = {argv[1], "--help", NULL};
    if (is_help(argv[0]) && argc > 1) {
        argv = verb_help;
        argc = G_N_ELEMENTS(verb_help) - 1;
    }
    if (is_help(argv[0])) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (text_same_name(argv[0], "version") || text_same_name(argv[0], "-V")) {
        puts("pg_lockscope " LOCKSCOPE_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (text_same_name(argv[0], verbs[i].name))
            return verbs[i].run(argc, argv, error);
    fail(error, "unknown verb \"%.60s\"" HINT "`pg_lockscope --help` lists the verbs", argv[0]);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    /* Only the character set: numbers keep their decimal point in every format. */
    setlocale(LC_CTYPE, "");
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_FAILURE;
    }
    g_autoptr(GError) error = NULL;
    int status = dispatch(argc - 1, argv + 1, &error);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        fail(&error, "cannot write to standard output");
    return error ? print_failure(error) : status;
}
