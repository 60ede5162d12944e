/* JSON and CSV, which have the same rows. */
#include <math.h>

#include "analyzer/formats/format.h"
#include "analyzer/formats/json.h"
#include "cli/compare/results.h"

#define NUMBER_STYLE (JSON_REAL_PRECISION(7) | JSON_ENCODE_ANY)

static const struct {
    const char *value, *ratio;
} measure_keys[MEASURE_COUNT] = {
    [MEASURE_TPS] = {"tps", "tps"},
    [MEASURE_P99] = {"p99_ns", "p99"},
    [MEASURE_CPU] = {"cpu_ns", "cpu"},
    [MEASURE_WAIT] = {"wait_ns", "wait"},
};

static json_t *real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *whole(double value)
{
    return isfinite(value) ? json_integer(llround(value)) : json_null();
}

static void put(json_t *row, const char *prefix, const char *suffix, json_t *value)
{
    g_autofree char *key = g_strconcat(prefix, suffix, NULL);
    json_object_set_new(row, key, value);
}

static void put_ratio(json_t *row, const char *prefix, struct ratio ratio)
{
    put(row, prefix, "_ratio", real(ratio.value));
    put(row, prefix, "_low", real(ratio.low));
    put(row, prefix, "_high", real(ratio.high));
}

static json_t *row_json(const struct plan *plan, const struct scenario *scenario, size_t candidate)
{
    const struct series *series = &scenario->series[candidate];
    const struct counters *total = &series->total;
    json_t *row = json_pack("{s:s?, s:o, s:s, s:s}", "setting", scenario->variant->name, "clients",
                            whole(scenario->clients ? (double)scenario->clients : NAN), "strategy",
                            plan->candidates[candidate].name, "result",
                            candidate_verdict(plan, scenario, candidate));
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        double value = counters_measure(total, measure);
        put(row, measure_keys[measure].value, "",
            measure == MEASURE_TPS ? real(value) : whole(value));
        put_ratio(row, measure_keys[measure].ratio, series->to_stock[measure]);
    }
    put_ratio(row, "setting", series->to_first_variant);
    for (int family = FAMILY_COUNT - 1; family >= 0; family--) {
        enum strategy strategy = plan->candidates[candidate].strategies[family];
        bool is_tried = strategy != NO_STRATEGY;
        put(row, strategy_families[family].option, "",
            is_tried ? json_string(strategies[strategy].name) : json_null());
        put(row, strategy_families[family].option, "_runs",
            whole(is_tried ? total->runs[family] : NAN));
    }
    json_object_update_new(
        row, json_pack("{s:o, s:o, s:o, s:o, s:o, s:i, s:I, s:I}", "cpu_cores",
                       real(total->cpu_ns / 1e9 / total->seconds), "transactions",
                       whole(total->transactions), "failed", whole(total->failed), "skipped",
                       whole(total->skipped), "measured_ns", whole(total->seconds * 1e9), "blocks",
                       (int)series->blocks->len, "slice_ns", (json_int_t)scenario->slice_ns,
                       "settle_ns", (json_int_t)scenario->settle_ns));
    return row;
}

static json_t *rows_json(const struct comparison *comparison)
{
    json_t *rows = json_array();
    for (guint i = 0; i < comparison->measured->len; i++)
        for (size_t candidate = 0; candidate < comparison->plan.candidate_count; candidate++)
            json_array_append_new(
                rows, row_json(&comparison->plan, comparison->measured->pdata[i], candidate));
    return rows;
}

void results_write_json(FILE *out, const struct comparison *comparison)
{
    json_t *notes = strings_json(comparison->notes->pdata, comparison->notes->len);
    json_auto_t *all =
        json_pack("{s:s, s:b, s:o, s:o}", "throughput_source",
                  comparison->plan.load_lists_transactions ? "pgbench" : "server", "complete",
                  comparison->is_complete, "notes", notes, "rows", rows_json(comparison));
    json_dumpf(all, out, NUMBER_STYLE | JSON_INDENT(2));
    fputc('\n', out);
}

static void write_csv_line(FILE *out, json_t *row, bool is_heading)
{
    const char *key, *separator = "";
    json_t *value;
    json_object_foreach (row, key, value) {
        fputs(separator, out);
        separator = ",";
        if (is_heading || json_is_string(value))
            csv_write_cell(out, is_heading ? key : json_string_value(value));
        else if (!json_is_null(value))
            json_dumpf(value, out, NUMBER_STYLE);
    }
    fputc('\n', out);
}

void results_write_csv(FILE *out, const struct comparison *comparison)
{
    json_auto_t *rows = rows_json(comparison);
    write_csv_line(out, json_array_get(rows, 0), true);
    for (size_t i = 0; i < json_array_size(rows); i++)
        write_csv_line(out, json_array_get(rows, i), false);
}
