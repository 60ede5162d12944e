#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "common/fail.h"
#include "common/text.h"
#include "common/units.h"
#include "tracer/server/control.h"

struct request {
    char *names[FAMILY_COUNT], *lock, *duration; /* as typed */
    gboolean reset;
    enum strategy strategies[FAMILY_COUNT];
    uint64_t duration_ns;
};

static bool read_request(struct request *request, GError **error)
{
    bool names_strategy = request->names[FAMILY_SPINLOCK] || request->names[FAMILY_LWLOCK];
    if (request->reset && (names_strategy || request->lock || request->duration))
        return fail(error, "--reset clears every setting" HINT "give it alone");
    if (!request->reset && !names_strategy)
        return fail(error, "there is nothing to set" HINT "give --spin, --lwlock or --reset");
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        if (request->names[family] &&
            !cli_strategy(family, request->names[family], &request->strategies[family], error))
            return false;
    return !request->duration ||
           (duration_parse(request->duration, &request->duration_ns, error) &&
            (request->duration_ns >= SETTING_TICK_NS ||
             fail(error, "--duration must be at least 1ms" HINT
                         "leave it out to keep the strategy until a restart")));
}

static bool refuse_lock(const struct live *live, const char *name, GError **error)
{
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        g_autoptr(GArray) ids = control_find_locks(live, family, name);
        if (ids->len)
            return fail(error, "\"%.60s\" is one of the %ss" HINT "choose its strategy with --%s",
                        name, strategy_families[family].noun, strategy_families[family].option);
    }
    return fail(error,
                "this server has not seen a lock named \"%.60s\"" HINT
                "use a name from `pg_lockscope status` or a report; a spinlock is known "
                "only after its first wait",
                name);
}

static void set_one(const struct live *live, const struct request *request,
                    enum strategy_family family, uint32_t lock)
{
    control_set(live, family, lock, request->strategies[family], request->duration_ns);
    g_autofree char *name = live_name(&live->segment->locks, lock, NULL);
    g_autofree char *printable = name ? text_printable(name) : NULL;
    printf("%s%s %s", name ? printable : strategy_families[family].noun,
           name ? " now uses" : "s now use", strategies[request->strategies[family]].name);
    if (request->duration_ns)
        printf(" for %s", duration_format(request->duration_ns).text);
    putchar('\n');
}

static bool apply(const struct live *live, const struct request *request, GError **error)
{
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        if (request->names[family] &&
            !control_check(live, family, request->strategies[family], error))
            return false;
    bool has_set = false;
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        if (!request->names[family])
            continue;
        g_autoptr(GArray) ids =
            request->lock ? control_find_locks(live, family, request->lock) : NULL;
        guint count = ids ? ids->len : 1;
        for (guint i = 0; i < count; i++)
            set_one(live, request, family, ids ? g_array_index(ids, uint32_t, i) : 0);
        has_set |= count > 0;
    }
    return has_set || refuse_lock(live, request->lock, error);
}

int verb_set(int argc, char **argv, GError **error)
{
    struct server_choice choice = {0};
    struct request request = {0};
    const struct usage usage = {
        .summary = "Changes how a running server waits, at once and until it restarts.",
        .examples = "  pg_lockscope set --spin adaptive --lwlock adaptive --duration 10m\n"
                    "  pg_lockscope set --lwlock ttas --lock LockManager\n"
                    "  pg_lockscope set --reset\n",
        .options = (GOptionEntry[]){cli_strategy_option(FAMILY_SPINLOCK, request.names),
                                    cli_strategy_option(FAMILY_LWLOCK, request.names),
                                    {"lock", 0, 0, G_OPTION_ARG_FILENAME, &request.lock,
                                     "Only this tranche, or this spinlock's function or file:line",
                                     "NAME"},
                                    {"duration", 0, 0, G_OPTION_ARG_FILENAME, &request.duration,
                                     "Go back to the earlier strategy after this long", "10m"},
                                    {"reset", 0, 0, G_OPTION_ARG_NONE, &request.reset,
                                     "Return every lock to stock", NULL},
                                    {0}},
        .server = &choice,
    };
    struct live live;
    if (!cli_parse(&usage, argc, argv, error) || !read_request(&request, error) ||
        !cli_connect(&choice, &live, error))
        return EXIT_FAILURE;
    if (request.reset) {
        control_reset(&live);
        puts("Every lock now uses stock");
    } else if (!apply(&live, &request, error)) {
        return EXIT_FAILURE;
    }
    if (live_is_claimed(&live, JOB_COMPARE))
        puts("A comparison is running, and overrides this until it ends.");
    return EXIT_SUCCESS;
}
