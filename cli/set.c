#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "common/fail.h"

int verb_set(int argc, char **argv, GError **error)
{
    struct server_choice choice = {0};
    char *texts[KIND_COUNT] = {0};
    const struct usage usage = {
        .summary = "Changes how a running server waits, at once and until it restarts.",
        .examples = "  pg_lockscope set --spin ttas-hint\n"
                    "  pg_lockscope set --spin stock --lwlock stock\n",
        .options = (GOptionEntry[]){cli_strategy_option(KIND_SPINLOCK, texts),
                                    cli_strategy_option(KIND_LWLOCK, texts),
                                    {0}},
        .server = &choice,
    };
    if (!cli_parse(&usage, argc, argv, error))
        return EXIT_FAILURE;
    if (!texts[KIND_SPINLOCK] && !texts[KIND_LWLOCK]) {
        fail(error, "there is nothing to set" HINT "give --spin or --lwlock");
        return EXIT_FAILURE;
    }
    enum strategy chosen[KIND_COUNT];
    for (enum lock_kind kind = 0; kind < KIND_COUNT; kind++)
        if (texts[kind] && !cli_strategy(kind, texts[kind], &chosen[kind], error))
            return EXIT_FAILURE;
    struct live live;
    if (!cli_connect(&choice, &live, error))
        return EXIT_FAILURE;
    for (enum lock_kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!texts[kind])
            continue;
        atomic_store(&live.segment->controls.strategy[kind], chosen[kind]);
        printf("%ss now use %s\n", lock_kinds[kind].noun, strategies[chosen[kind]].name);
    }
    return EXIT_SUCCESS;
}
