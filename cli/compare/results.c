#include "cli/compare/results.h"

#include <math.h>

#include "common/units.h"

/* A strategy that ran less often than this has not been put to the test. */
#define FEWEST_RUNS 100

/* An interval that includes both 1 and this factor does not show that two things are alike. */
#define LARGE_FACTOR 1.5

static const struct ratio unknown = {NAN, NAN, NAN};

bool point_is_measured(const struct point *point)
{
    return point->series[0].blocks->len > 0;
}

bool results_exist(const struct comparison *comparison)
{
    for (guint i = 0; i < comparison->points->len; i++)
        if (point_is_measured(&g_array_index(comparison->points, struct point, i)))
            return true;
    return false;
}

char *point_name(const struct point *point)
{
    const char *variant = point->variant->name;
    return g_strconcat(variant ? variant : "", variant && point->clients ? ", " : "",
                       point->clients ? count_of(point->clients, "client", "clients").text : "",
                       NULL);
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

const char *arm_verdict(const struct plan *plan, const struct point *point, size_t arm)
{
    bool differs = false;
    double runs = 0;
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        if (plan->arms[arm].strategies[family] != plan->arms[0].strategies[family]) {
            differs = true;
            runs += MAX(point->series[arm].total.runs[family], 0);
        }
    }
    return arm == 0               ? "baseline"
           : differs && runs == 0 ? VERDICT_UNUSED
           : differs && runs < FEWEST_RUNS
               ? VERDICT_UNKNOWN
               : ratio_verdict(point->series[arm].to_stock[MEASURE_TPS]);
}

static struct ratio ratio_of(const GArray *tried, const GArray *base, enum measure measure)
{
    return tried == base ? unknown
                         : tally_ratio((struct tally *)tried->data, (struct tally *)base->data,
                                       MIN(tried->len, base->len), measure);
}

static void note_caveats(struct comparison *comparison, const struct point *point,
                         const struct tally *total)
{
    if (tally_measure(total, MEASURE_P99) > (double)point->slice_ns / 2)
        comparison_note(comparison, "The slowest transactions take over half a slice, which blurs "
                                    "differences; give a longer --duration or --slice.");
    if (total->transactions == 0)
        comparison_note(comparison, "Under some strategies no transaction was completed.");
}

void results_work_out(struct comparison *comparison)
{
    const struct plan *plan = &comparison->plan;
    double failed = 0, skipped = 0;
    for (guint i = 0; i < comparison->points->len; i++) {
        struct point *point = &g_array_index(comparison->points, struct point, i);
        const struct point *first = comparison_point(comparison, 0, i % plan->clients->len);
        for (size_t arm = 0; arm < plan->arm_count && point_is_measured(point); arm++) {
            struct series *series = &point->series[arm];
            for (guint round = 0; round < series->rounds->len; round++)
                tally_add(&series->total, &g_array_index(series->rounds, struct tally, round));
            for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
                series->to_stock[measure] =
                    ratio_of(series->blocks, point->series[0].blocks, measure);
            /* Restarts differ more than blocks do, so here a whole visit is one observation. */
            series->to_first_variant =
                ratio_of(series->rounds, first->series[arm].rounds, MEASURE_TPS);
            note_caveats(comparison, point, &series->total);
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
