#include "tracer/attach/attach.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "common/text.h"
#include "common/units.h"
#include "tracer/server/proc.h"

#define DEFAULT_TIMEOUT "10s"

static void print_left_out(const GArray *processes)
{
    printf("%u left alone; run `pg_lockscope attach` again to retry them:\n", processes->len);
    for (guint i = 0; i < processes->len; i++) {
        const struct left_out *left = &g_array_index(processes, struct left_out, i);
        g_auto(GStrv) arguments = proc_arguments(left->pid);
        g_autofree char *title = text_printable(arguments[0] ?: "");
        printf("  %-8d %s (%s)\n", left->pid, g_strchomp(title), left->reason);
    }
}

int verb_attach(int argc, char **argv, GError **error)
{
    struct server_choice choice = {0};
    char *timeout = NULL;
    gboolean allows_unknown = FALSE;
    const struct usage usage = {
        .summary = "Loads the library into a server that was started without it.",
        .examples = "  sudo pg_lockscope attach --cluster 15/main\n",
        .options = (GOptionEntry[]){{"timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout,
                                     "How long to wait for busy processes", DEFAULT_TIMEOUT},
                                    cli_unknown_version_option(&allows_unknown),
                                    {0}},
        .server = &choice,
    };
    uint64_t patience_ns;
    struct server server;
    struct live live;
    struct attachment result;
    g_autofree char *library = NULL;
    if (!cli_parse(&usage, argc, argv, error) ||
        !duration_parse(timeout ?: DEFAULT_TIMEOUT, &patience_ns, error) ||
        !(library = cli_companion("libpg_lockscope.so", error)) ||
        !server_find(&choice, &server, error) || !live_open(&live, &server, error) ||
        !attach_server(&live, library, patience_ns, allows_unknown, &result, error))
        return EXIT_FAILURE;

    if (result.attached)
        printf("Attached to %s; the longest pause was %s.\n",
               count_of(result.attached, "process", "processes").text,
               duration_format(result.longest_pause_ns).text);
    if (result.left_out->len)
        print_left_out(result.left_out);
    else
        puts("The library is active in every process.");
    g_array_unref(result.left_out);
    return EXIT_SUCCESS;
}
