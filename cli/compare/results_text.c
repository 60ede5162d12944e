#include <math.h>

#include "cli/compare/results.h"
#include "common/output/table.h"
#include "common/units.h"

#define BAR_WIDTH 50

G_STATIC_ASSERT(1 + CANDIDATE_LIMIT <= MOST_COLUMNS);

#define LEFT(text) ((struct column){.heading = (text)})
#define RIGHT(text) ((struct column){.heading = (text), .is_number = true})

static void write_with_blank_line(struct table *table)
{
    table_write(table);
    fputc('\n', table->layout->out);
}

static struct words measure_words(const struct series *series, enum measure measure)
{
    double value = counters_measure(&series->total, measure);
    if (isnan(value))
        return words_printf("-");
    if (measure != MEASURE_TPS)
        return words_printf("%s", duration_format((uint64_t)value).text);
    return value < 100 ? words_printf("%.1f", value) : count_format(llround(value));
}

static struct words ratio_words(struct ratio ratio, int decimals)
{
    if (isnan(ratio.value))
        return (struct words){""};
    if (isnan(ratio.low))
        return words_printf("%.*fx", decimals, ratio.value);
    return words_printf("%.*fx [%.*f, %.*f]", decimals, ratio.value, decimals, ratio.low, decimals,
                        ratio.high);
}

static void write_throughput(struct layout *layout, const struct plan *plan,
                             const struct scenario *scenario)
{
    struct table table = {.layout = layout};
    table_add_columns(&table, (struct column[]){LEFT("STRATEGY"), RIGHT("TPS"), LEFT("TO STOCK")},
                      3);
    for (int family = FAMILY_COUNT - 1; family >= 0; family--) {
        g_autofree char *name = g_ascii_strup(strategy_families[family].option, -1);
        if (plan->candidates[0].strategies[family] != NO_STRATEGY)
            table_add_column(&table, RIGHT(words_printf("%s RUNS", name).text));
    }
    table_add_column(&table, LEFT("RESULT"));
    for (size_t candidate = 0; candidate < plan->candidate_count; candidate++) {
        const struct series *series = &scenario->series[candidate];
        table_add(&table, plan->candidates[candidate].name);
        table_add(&table, measure_words(series, MEASURE_TPS).text);
        table_add(&table, ratio_words(series->to_stock[MEASURE_TPS], 3).text);
        for (int family = FAMILY_COUNT - 1; family >= 0; family--)
            if (plan->candidates[0].strategies[family] != NO_STRATEGY)
                table_add(&table, count_format((uint64_t)MAX(series->total.runs[family], 0)).text);
        table_add(&table, candidate_verdict(plan, scenario, candidate));
    }
    write_with_blank_line(&table);
}

static void write_costs(struct layout *layout, const struct plan *plan,
                        const struct scenario *scenario)
{
    static const char *const headings[MEASURE_COUNT] = {
        [MEASURE_P99] = "P99", [MEASURE_CPU] = "CPU", [MEASURE_WAIT] = "LOCK WAIT"};
    enum measure first = plan->load_lists_transactions ? MEASURE_P99 : MEASURE_CPU;
    struct table table = {.layout = layout};
    table_add_column(&table, LEFT("STRATEGY"));
    for (enum measure measure = first; measure < MEASURE_COUNT; measure++)
        table_add_columns(&table, (struct column[]){RIGHT(headings[measure]), LEFT("TO STOCK")}, 2);
    for (size_t candidate = 0; candidate < plan->candidate_count; candidate++) {
        table_add(&table, plan->candidates[candidate].name);
        for (enum measure measure = first; measure < MEASURE_COUNT; measure++) {
            table_add(&table, measure_words(&scenario->series[candidate], measure).text);
            table_add(&table, ratio_words(scenario->series[candidate].to_stock[measure], 2).text);
        }
    }
    write_with_blank_line(&table);
}

static void write_scenario(struct layout *layout, const struct plan *plan,
                           const struct scenario *scenario)
{
    g_autofree char *name = scenario_name(scenario);
    g_autofree char *heading =
        g_strdup_printf("%s%s%s of %s slices", name, *name ? ": " : "",
                        count_of(scenario->series[0].blocks->len, "block", "blocks").text,
                        duration_format(scenario->slice_ns).text);
    layout_heading(layout, heading);
    write_throughput(layout, plan, scenario);
    write_costs(layout, plan, scenario);
}

static char verdict_mark(const char *verdict)
{
    if (g_str_equal(verdict, "faster") || g_str_equal(verdict, "slower"))
        return '*';
    return g_str_equal(verdict, VERDICT_UNKNOWN) || g_str_equal(verdict, VERDICT_UNUSED) ? '?'
                                                                                         : ' ';
}

static void write_sweep_table(struct layout *layout, const struct plan *plan,
                              const struct scenario *scenarios)
{
    struct table table = {.layout = layout};
    table_add_column(&table, RIGHT("CLIENTS"));
    for (size_t candidate = 0; candidate < plan->candidate_count; candidate++)
        table_add_column(&table, RIGHT(plan->candidates[candidate].name));
    for (const struct scenario *scenario = scenarios; scenario < scenarios + plan->clients->len;
         scenario++) {
        if (!scenario_is_measured(scenario))
            continue;
        table_add(&table, words_printf("%u", scenario->clients).text);
        for (size_t candidate = 0; candidate < plan->candidate_count; candidate++) {
            char mark = verdict_mark(candidate_verdict(plan, scenario, candidate));
            struct words tps = measure_words(&scenario->series[candidate], MEASURE_TPS);
            double ratio = scenario->series[candidate].to_stock[MEASURE_TPS].value;
            table_add(&table, isnan(ratio)
                                  ? tps.text
                                  : words_printf("%s %.2fx%c", tps.text, ratio, mark).text);
        }
    }
    table_write(&table);
    fputs("* measurably different from stock; ? " VERDICT_UNKNOWN ", or " VERDICT_UNUSED "\n\n",
          layout->out);
}

static void write_sweep_chart(struct layout *layout, const struct plan *plan,
                              const struct scenario *scenarios)
{
    double most = 0;
    for (guint i = 0; i < plan->clients->len; i++)
        for (size_t candidate = 0; candidate < plan->candidate_count; candidate++)
            most = fmax(most, counters_measure(&scenarios[i].series[candidate].total, MEASURE_TPS));
    struct table table = {.layout = layout};
    table_add_columns(&table, (struct column[]){RIGHT(NULL), LEFT(NULL), RIGHT(NULL), LEFT(NULL)},
                      4);
    for (const struct scenario *scenario = scenarios; scenario < scenarios + plan->clients->len;
         scenario++) {
        for (size_t candidate = 0;
             candidate < plan->candidate_count && scenario_is_measured(scenario); candidate++) {
            table_add(&table,
                      candidate ? "" : count_of(scenario->clients, "client", "clients").text);
            table_add(&table, plan->candidates[candidate].name);
            table_add(&table, measure_words(&scenario->series[candidate], MEASURE_TPS).text);
            double tps = counters_measure(&scenario->series[candidate].total, MEASURE_TPS);
            int length = (int)ceil(fmax(BAR_WIDTH * tps / most, 0) - 0.5);
            g_autofree char *bar = repeat_mark("■", "#", length);
            table_add(&table, bar);
        }
    }
    write_with_blank_line(&table);
}

static void write_sweep(struct layout *layout, const struct plan *plan,
                        const struct scenario *scenarios)
{
    const char *variant = scenarios->variant->name;
    g_autofree char *heading =
        g_strconcat("Transactions a second, by clients", variant ? ", with " : NULL, variant, NULL);
    layout_heading(layout, heading);
    write_sweep_table(layout, plan, scenarios);
    write_sweep_chart(layout, plan, scenarios);
}

static void write_variants(struct layout *layout, const struct comparison *comparison)
{
    const struct plan *plan = &comparison->plan;
    layout_heading(layout, "Settings against the first, paired by round of restarts");
    const struct column columns[] = {LEFT("SETTING"), LEFT("STRATEGY"), RIGHT("TPS"),
                                     LEFT("TO FIRST"), LEFT("RESULT")};
    struct table table = {.layout = layout};
    table_add_columns(&table, columns, G_N_ELEMENTS(columns));
    for (guint clients = 0; clients < plan->clients->len; clients++) {
        for (size_t candidate = 0; candidate < plan->candidate_count; candidate++) {
            for (guint variant = 0; variant < plan->variants->len; variant++) {
                const struct scenario *scenario = comparison_scenario(comparison, variant, clients);
                const struct series *series = &scenario->series[candidate];
                if (!scenario_is_measured(scenario))
                    continue;
                g_autofree char *name = scenario_name(scenario);
                table_add(&table, plan->clients->len > 1 ? name : scenario->variant->name);
                table_add(&table, plan->candidates[candidate].name);
                table_add(&table, measure_words(series, MEASURE_TPS).text);
                table_add(&table, ratio_words(series->to_first_variant, 2).text);
                table_add(&table, variant ? ratio_verdict(series->to_first_variant) : "baseline");
            }
        }
    }
    write_with_blank_line(&table);
}

void results_write_text(FILE *out, const struct comparison *comparison)
{
    struct layout *layout = &(struct layout){.out = out, .width = DEFAULT_WIDTH};
    const struct plan *plan = &comparison->plan;
    for (guint i = 0; i < comparison->measured->len; i++)
        write_scenario(layout, plan, comparison->measured->pdata[i]);
    for (guint variant = 0; variant < plan->variants->len && plan->clients->len > 1; variant++)
        if (scenario_is_measured(comparison_scenario(comparison, variant, 0)))
            write_sweep(layout, plan, comparison_scenario(comparison, variant, 0));
    if (plan->variants->len > 1)
        write_variants(layout, comparison);

    fprintf(
        out,
        "%s\nCPU and lock wait are the server's, per transaction. Brackets hold 95%% intervals.\n",
        results_source(plan));
    for (guint i = 0; i < comparison->notes->len; i++)
        fprintf(out, "Note: %s\n", (char *)comparison->notes->pdata[i]);
}
