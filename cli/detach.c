#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "tracer/attach/attach.h"

int verb_detach(int argc, char **argv, GError **error)
{
    struct server_choice choice = {0};
    const struct usage usage = {
        .summary =
            "Returns a server to stock strategies, and switches the hooks off until `attach`.",
        .examples = "  pg_lockscope detach --cluster 15/main\n",
        .options = (GOptionEntry[]){{0}},
        .server = &choice,
    };
    struct server server;
    struct live live;
    if (!cli_parse(&usage, argc, argv, error) || !server_find(&choice, &server, error) ||
        !live_open(&live, &server, error) || (!live.segment && !live_require_active(&live, error)))
        return EXIT_FAILURE;
    attach_set_inert(&live, true);
    puts("Every lock uses stock, and the hooks are switched off. The library stays loaded until a "
         "restart.");
    return EXIT_SUCCESS;
}
