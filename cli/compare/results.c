#include "cli/compare/results.h"

#include <math.h>

#include "common/units.h"

/* A strategy whose code ran less often than this gets no verdict. */
#define FEWEST_RUNS 100

/* "No measurable difference" needs an interval that is within this factor of 1. */
#define LARGE_FACTOR 1.5

bool scenario_is_measured(const struct scenario *scenario)
{
    return scenario->series[0].blocks->len > 0;
}

char *scenario_name(const struct scenario *scenario)
{
    const char *variant = scenario->variant->name;
    return g_strconcat(
        variant ? variant : "", variant && scenario->clients ? ", " : "",
        scenario->clients ? count_of(scenario->clients, "client", "clients").text : "", NULL);
}

const char *results_source(const struct plan *plan)
{
    return plan->load_lists_transactions
               ? "Throughput and latency come from pgbench's own log."
               : "Throughput comes from the server's count of commits, in all databases.";
}

const char *ratio_verdict(struct ratio throughput)
{
    bool is_narrow = throughput.low > 1 / LARGE_FACTOR && throughput.high < LARGE_FACTOR;
    return throughput.low > 1    ? "faster"
           : throughput.high < 1 ? "slower"
           : is_narrow           ? "no measurable difference"
                                 : VERDICT_UNKNOWN;
}

const char *candidate_verdict(const struct plan *plan, const struct scenario *scenario,
                              size_t candidate)
{
    bool differs = false;
    double runs = 0;
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        if (plan->candidates[candidate].strategies[family] !=
            plan->candidates[0].strategies[family]) {
            differs = true;
            runs += MAX(scenario->series[candidate].total.runs[family], 0);
        }
    }
    return candidate == 0         ? "baseline"
           : differs && runs == 0 ? VERDICT_UNUSED
           : differs && runs < FEWEST_RUNS
               ? VERDICT_UNKNOWN
               : ratio_verdict(scenario->series[candidate].to_stock[MEASURE_TPS]);
}

static struct ratio ratio_of(const GArray *tried, const GArray *base, enum measure measure)
{
    return tried == base
               ? (struct ratio){NAN, NAN, NAN}
               : counters_ratio((struct counters *)tried->data, (struct counters *)base->data,
                                MIN(tried->len, base->len), measure);
}

static void note_caveats(struct comparison *comparison, const struct scenario *scenario,
                         const struct counters *total)
{
    if (counters_measure(total, MEASURE_P99) > (double)scenario->slice_ns / 2)
        comparison_note(comparison, "The slowest transactions take over half a slice, which blurs "
                                    "differences; give a longer --duration or --slice.");
    if (total->transactions == 0)
        comparison_note(comparison, "Under some strategies no transaction was completed.");
}

void results_work_out(struct comparison *comparison)
{
    const struct plan *plan = &comparison->plan;
    double failed = 0, skipped = 0;
    comparison->measured = g_ptr_array_new();
    for (guint i = 0; i < comparison->scenarios->len; i++) {
        struct scenario *scenario = &g_array_index(comparison->scenarios, struct scenario, i);
        if (!scenario_is_measured(scenario))
            continue;
        g_ptr_array_add(comparison->measured, scenario);
        const struct scenario *first = comparison_scenario(comparison, 0, i % plan->clients->len);
        for (size_t candidate = 0; candidate < plan->candidate_count; candidate++) {
            struct series *series = &scenario->series[candidate];
            for (guint round = 0; round < series->rounds->len; round++)
                counters_add(&series->total,
                             &g_array_index(series->rounds, struct counters, round));
            for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
                series->to_stock[measure] =
                    ratio_of(series->blocks, scenario->series[0].blocks, measure);
            /* Restarts differ more than blocks do, so here a whole load run is one observation. */
            series->to_first_variant =
                ratio_of(series->rounds, first->series[candidate].rounds, MEASURE_TPS);
            note_caveats(comparison, scenario, &series->total);
            failed += series->total.failed;
            skipped += series->total.skipped;
        }
    }
    if (failed > 0)
        comparison_note(comparison, "Throughput leaves out %s that failed.",
                        count_of((uint64_t)failed, "transaction", "transactions").text);
    if (skipped > 0)
        comparison_note(comparison, "Throughput and latency leave out %s that pgbench skipped.",
                        count_of((uint64_t)skipped, "transaction", "transactions").text);
}
