#include <math.h>
#include <string.h>

#include "analyzer/formats/text/layout.h"
#include "cli/compare/results.h"
#include "common/units.h"

#define GAP 2
#define COLUMN_LIMIT (ARM_LIMIT + 2)
#define BAR_COLUMNS 50

/* Lines of cells that end in tabs. `sides` has an 'l' for each column that is aligned left, and an
 * 'r' for the others; its last letter goes for the rest. */
static void write_table(FILE *out, const GString *table, const char *sides)
{
    g_auto(GStrv) lines = g_strsplit(table->str, "\n", 0);
    glong widths[COLUMN_LIMIT] = {0};
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) cells = g_strsplit(*line, "\t", COLUMN_LIMIT);
        for (size_t i = 0; cells[i]; i++)
            widths[i] = MAX(widths[i], g_utf8_strlen(cells[i], -1));
    }
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) cells = g_strsplit(*line, "\t", COLUMN_LIMIT);
        g_autoptr(GString) text = g_string_new(NULL);
        for (size_t i = 0; cells[i]; i++) {
            int spare = (int)(widths[i] - g_utf8_strlen(cells[i], -1));
            int before = sides[MIN(i, strlen(sides) - 1)] == 'l' ? 0 : spare;
            if (widths[i])
                g_string_append_printf(text, "%*s%s%*s", before, "", cells[i], spare - before + GAP,
                                       "");
        }
        fprintf(out, "%s\n", g_strchomp(text->str));
    }
}

static void cell(GString *table, const char *text)
{
    g_string_append_printf(table, "%s\t", text);
}

static struct words measure_words(const struct series *series, enum measure measure)
{
    double value = tally_measure(&series->total, measure);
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

static void write_throughput(FILE *out, const struct plan *plan, const struct point *point)
{
    g_autoptr(GString) table = g_string_new("STRATEGY\tTPS\tTO STOCK\t");
    for (int family = FAMILY_COUNT - 1; family >= 0; family--) {
        g_autofree char *name = g_ascii_strup(strategy_families[family].option, -1);
        cell(table, plan->arms[0].strategies[family] == NO_STRATEGY
                        ? ""
                        : words_printf("%s RUNS", name).text);
    }
    g_string_append(table, "RESULT\n");
    for (size_t arm = 0; arm < plan->arm_count; arm++) {
        const struct series *series = &point->series[arm];
        cell(table, plan->arms[arm].name);
        cell(table, measure_words(series, MEASURE_TPS).text);
        cell(table, ratio_words(series->to_stock[MEASURE_TPS], 3).text);
        for (int family = FAMILY_COUNT - 1; family >= 0; family--)
            cell(table, plan->arms[arm].strategies[family] == NO_STRATEGY
                            ? ""
                            : count_format((uint64_t)MAX(series->total.runs[family], 0)).text);
        g_string_append_printf(table, "%s\n", arm_verdict(plan, point, arm));
    }
    write_table(out, table, "lrlrrl");
}

static void write_costs(FILE *out, const struct plan *plan, const struct point *point)
{
    static const char *const headings[MEASURE_COUNT] = {
        [MEASURE_P99] = "P99", [MEASURE_CPU] = "CPU", [MEASURE_WAIT] = "LOCK WAIT"};
    enum measure first = plan->load_lists_transactions ? MEASURE_P99 : MEASURE_CPU;
    g_autoptr(GString) table = g_string_new("STRATEGY\t");
    for (enum measure measure = first; measure < MEASURE_COUNT; measure++)
        g_string_append_printf(table, "%s\tTO STOCK\t", headings[measure]);
    for (size_t arm = 0; arm < plan->arm_count; arm++) {
        g_string_append_printf(table, "\n%s\t", plan->arms[arm].name);
        for (enum measure measure = first; measure < MEASURE_COUNT; measure++) {
            cell(table, measure_words(&point->series[arm], measure).text);
            cell(table, ratio_words(point->series[arm].to_stock[measure], 2).text);
        }
    }
    write_table(out, g_string_append_c(table, '\n'), "lrlrlrl");
}

static void write_point(FILE *out, const struct plan *plan, const struct point *point)
{
    g_autofree char *name = point_name(point);
    g_autofree char *heading =
        g_strdup_printf("%s%s%s of %s slices", name, *name ? ": " : "",
                        count_of(point->series[0].blocks->len, "block", "blocks").text,
                        duration_format(point->slice_ns).text);
    layout_heading(out, heading);
    write_throughput(out, plan, point);
    write_costs(out, plan, point);
}

static char verdict_mark(const char *verdict)
{
    if (g_str_equal(verdict, "faster") || g_str_equal(verdict, "slower"))
        return '*';
    return g_str_equal(verdict, VERDICT_UNKNOWN) || g_str_equal(verdict, VERDICT_UNUSED) ? '?'
                                                                                         : ' ';
}

static void write_sweep_table(FILE *out, const struct plan *plan, const struct point *points)
{
    g_autoptr(GString) table = g_string_new("CLIENTS\t");
    for (size_t arm = 0; arm < plan->arm_count; arm++)
        cell(table, plan->arms[arm].name);
    for (const struct point *point = points; point < points + plan->clients->len; point++) {
        if (!point_is_measured(point))
            continue;
        g_string_append_printf(table, "\n%u\t", point->clients);
        for (size_t arm = 0; arm < plan->arm_count; arm++) {
            char mark = verdict_mark(arm_verdict(plan, point, arm));
            g_string_append(table, measure_words(&point->series[arm], MEASURE_TPS).text);
            double ratio = point->series[arm].to_stock[MEASURE_TPS].value;
            cell(table, isnan(ratio) ? "" : words_printf(" %.2fx%c", ratio, mark).text);
        }
    }
    write_table(out, table, "r");
    fputs("* measurably different from stock; ? " VERDICT_UNKNOWN ", or " VERDICT_UNUSED "\n\n",
          out);
}

static void write_sweep_chart(FILE *out, const struct plan *plan, const struct point *points)
{
    double most = 0;
    for (guint i = 0; i < plan->clients->len; i++)
        for (size_t arm = 0; arm < plan->arm_count; arm++)
            most = fmax(most, tally_measure(&points[i].series[arm].total, MEASURE_TPS));
    g_autoptr(GString) table = g_string_new(NULL);
    for (const struct point *point = points; point < points + plan->clients->len; point++) {
        for (size_t arm = 0; arm < plan->arm_count && point_is_measured(point); arm++) {
            cell(table, arm ? "" : count_of(point->clients, "client", "clients").text);
            cell(table, plan->arms[arm].name);
            cell(table, measure_words(&point->series[arm], MEASURE_TPS).text);
            double length =
                BAR_COLUMNS * tally_measure(&point->series[arm].total, MEASURE_TPS) / most;
            for (int i = 0; i + 0.5 < length; i++)
                g_string_append(table, g_get_charset(NULL) ? "■" : "#");
            g_string_append_c(table, '\n');
        }
    }
    write_table(out, table, "rlrl");
}

static void write_sweep(FILE *out, const struct plan *plan, const struct point *points)
{
    const char *variant = points->variant->name;
    g_autofree char *heading =
        g_strconcat("Transactions a second, by clients", variant ? ", with " : NULL, variant, NULL);
    layout_heading(out, heading);
    write_sweep_table(out, plan, points);
    write_sweep_chart(out, plan, points);
}

static void write_variants(FILE *out, const struct comparison *comparison)
{
    const struct plan *plan = &comparison->plan;
    layout_heading(out, "Settings against the first, paired by round of restarts");
    g_autoptr(GString) table = g_string_new("SETTING\tSTRATEGY\tTPS\tTO FIRST\tRESULT\n");
    for (guint clients = 0; clients < plan->clients->len; clients++) {
        for (size_t arm = 0; arm < plan->arm_count; arm++) {
            for (guint variant = 0; variant < plan->variants->len; variant++) {
                const struct point *point = comparison_point(comparison, variant, clients);
                const struct series *series = &point->series[arm];
                g_autofree char *name = point_name(point);
                if (point_is_measured(point))
                    g_string_append_printf(
                        table, "%s\t%s\t%s\t%s\t%s\n",
                        plan->clients->len > 1 ? name : point->variant->name, plan->arms[arm].name,
                        measure_words(series, MEASURE_TPS).text,
                        ratio_words(series->to_first_variant, 2).text,
                        variant ? ratio_verdict(series->to_first_variant) : "baseline");
            }
        }
    }
    write_table(out, table, "llrl");
}

void results_write_text(FILE *out, const struct comparison *comparison)
{
    const struct plan *plan = &comparison->plan;
    for (guint i = 0; i < comparison->points->len; i++) {
        const struct point *point = &g_array_index(comparison->points, struct point, i);
        if (point_is_measured(point))
            write_point(out, plan, point);
    }
    for (guint variant = 0; variant < plan->variants->len && plan->clients->len > 1; variant++)
        if (point_is_measured(comparison_point(comparison, variant, 0)))
            write_sweep(out, plan, comparison_point(comparison, variant, 0));
    if (plan->variants->len > 1)
        write_variants(out, comparison);

    fprintf(
        out,
        "%s\nCPU and lock wait are the server's, per transaction. Brackets hold 95%% intervals.\n",
        results_source(plan));
    for (guint i = 0; i < comparison->notes->len; i++)
        fprintf(out, "Note: %s\n", (char *)comparison->notes->pdata[i]);
}
