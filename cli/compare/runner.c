#include "cli/compare/runner.h"

#include <stdio.h>

#include "cli/cli.h"
#include "cli/compare/load_run.h"
#include "cli/compare/results.h"
#include "common/fail.h"
#include "common/process.h"
#include "common/units.h"
#include "tracer/server/connection.h"

static void make_scenarios(struct comparison *comparison)
{
    const struct plan *plan = &comparison->plan;
    comparison->notes = g_ptr_array_new_with_free_func(g_free);
    comparison->scenarios = g_array_new(FALSE, TRUE, sizeof(struct scenario));
    g_array_set_size(comparison->scenarios, plan->variants->len * plan->clients->len);
    for (guint variant = 0; variant < plan->variants->len; variant++) {
        for (guint clients = 0; clients < plan->clients->len; clients++) {
            struct scenario *scenario = comparison_scenario(comparison, variant, clients);
            scenario->variant = &g_array_index(plan->variants, struct variant, variant);
            scenario->clients = g_array_index(plan->clients, unsigned, clients);
            for (size_t candidate = 0; candidate < plan->candidate_count; candidate++) {
                scenario->series[candidate].blocks =
                    g_array_new(FALSE, FALSE, sizeof(struct counters));
                scenario->series[candidate].rounds =
                    g_array_new(FALSE, FALSE, sizeof(struct counters));
            }
        }
    }
}

static bool claim_server(struct comparison *comparison, GError **error)
{
    const struct live *live = comparison->live;
    const struct plan *plan = &comparison->plan;
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        for (size_t candidate = 0; candidate < plan->candidate_count; candidate++)
            if (!control_check(live, family, plan->candidates[candidate].strategies[family], error))
                return false;
        enum strategy in_force = control_in_force(live, family, 0);
        if (plan->candidates[0].strategies[family] == NO_STRATEGY && in_force != STRATEGY_STOCK)
            comparison_note(comparison, "The server's %ss used %s throughout.",
                            strategy_families[family].noun, strategies[in_force].name);
    }
    return live_claim(live, JOB_COMPARE) ||
           fail(error,
                "another comparison is already running on the server with pid %d" HINT
                "wait for it, or stop it with Ctrl-C",
                live->server.pid);
}

static void announce(const struct comparison *comparison)
{
    const struct plan *plan = &comparison->plan;
    uint64_t all_ns = plan->run_ns * plan->rounds * comparison->scenarios->len;
    fprintf(stderr, "Comparing %zu strategies %s%s; Ctrl-C stops and shows the results so far.\n",
            plan->candidate_count, plan->is_open_ended ? "until the load ends" : "for about ",
            plan->is_open_ended ? "" : duration_format(all_ns).text);
}

static bool run_variant(struct comparison *comparison, size_t variant, unsigned round,
                        GError **error)
{
    const struct plan *plan = &comparison->plan;
    if (!claim_server(comparison, error))
        return false;
    for (guint clients = 0; clients < plan->clients->len && !interrupt_received(); clients++) {
        struct scenario *scenario = comparison_scenario(comparison, variant, clients);
        g_autofree char *name = scenario_name(scenario);
        if (plan->rounds > 1)
            fprintf(stderr, "  round %u of %u: %s\n", round + 1, plan->rounds, name);
        else if (comparison->scenarios->len > 1)
            fprintf(stderr, "  %s\n", name);
        if (!load_run(comparison, scenario, error))
            return false;
    }
    g_auto(GStrv) caveats = cli_caveats(comparison->live);
    for (char **caveat = caveats; *caveat; caveat++)
        comparison_note(comparison, "%s", *caveat);
    return !interrupt_received();
}

static char **settings_of(const struct plan *plan, size_t variant)
{
    return g_array_index(plan->variants, struct variant, variant).settings;
}

static bool prepare(const struct plan *plan, struct throwaway *cluster, GError **error)
{
    if (!throwaway_create(cluster, plan->recipe, error))
        return false;
    for (guint variant = 0; variant < plan->variants->len; variant++)
        if (!throwaway_check(cluster, settings_of(plan, variant), error))
            return false;
    fprintf(stderr, "Filling a throwaway cluster of %s in %s.\n", cluster->bindir,
            cluster->scratch.path);
    return throwaway_start(cluster, settings_of(plan, 0), error) && throwaway_fill(cluster, error);
}

/* Each round restarts into every variant, in random order, so that drift favours none. */
static bool run_on_throwaway(struct comparison *comparison, GError **error)
{
    const struct plan *plan = &comparison->plan;
    struct throwaway cluster;
    comparison->live = &cluster.live;
    g_autofree size_t *order = g_new(size_t, plan->variants->len);
    bool ok = prepare(plan, &cluster, error);
    if (ok)
        announce(comparison);
    for (unsigned round = 0; ok && round < plan->rounds; round++) {
        shuffle(comparison->random, order, plan->variants->len);
        for (guint i = 0; ok && i < plan->variants->len; i++)
            ok = throwaway_start(&cluster, settings_of(plan, order[i]), error) &&
                 run_variant(comparison, order[i], round, error);
    }
    throwaway_remove(&cluster);
    return ok;
}

static bool run_on_live(struct comparison *comparison, GError **error)
{
    if (!connection_set_defaults(&comparison->live->server, error) ||
        !claim_server(comparison, error))
        return false;
    announce(comparison);
    return run_variant(comparison, 0, 0, error);
}

bool comparison_run(struct comparison *comparison, GError **error)
{
    make_scenarios(comparison);
    interrupt_catch();
    g_autoptr(GRand) random = g_rand_new();
    g_autoptr(GError) cause = NULL;
    comparison->random = random;
    if (!*comparison->plan.command || scratch_open(&comparison->scratch, &cause))
        comparison->is_complete = comparison->plan.recipe ? run_on_throwaway(comparison, &cause)
                                                          : run_on_live(comparison, &cause);
    scratch_close(&comparison->scratch);

    if (!comparison->is_complete)
        comparison_note(comparison, "The comparison %s; this is what it had measured.",
                        interrupt_received() ? "was interrupted" : "failed");
    results_work_out(comparison);
    if (interrupt_received())
        return comparison->measured->len > 0 ||
               fail(error, "interrupted before anything was measured" HINT "let it run for longer");
    if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return comparison->is_complete;
}
