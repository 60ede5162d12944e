#include <jansson.h>

#include "analyzer/findings.h"
#include "analyzer/format.h"

static json_t *number(uint64_t value)
{
    return json_integer((json_int_t)value);
}

static json_t *value_json(const struct key *key, const struct context *context)
{
    union value value = key->of(context);
    if (!value.bits)
        return json_null();
    if (key_is_numeric(key))
        return json_integer(value.number - (key->type == VALUE_BLOCK));
    if (key->type != VALUE_STACK) {
        g_autofree char *text = key_text(key, context);
        return json_string(text);
    }
    json_t *frames = json_array();
    for (size_t i = 0; i < value.stack->depth; i++)
        json_array_append_new(frames, json_string(value.stack->frames[i]));
    return frames;
}

static json_t *histogram_json(const struct histogram *histogram)
{
    json_t *bands = json_array();
    for (struct band band = {0}; histogram_next_band(histogram, &band);)
        json_array_append_new(bands, json_pack("{so so so}", "from_ns", number(band.from_ns),
                                               "to_ns", number(MIN(band.to_ns, INT64_MAX)), "count",
                                               number(band.count)));
    return bands;
}

static json_t *row_json(const struct row *row)
{
    json_t *object = json_object();
    for (size_t i = 0; i < row->grouping->count; i++) {
        const struct key *key = row->grouping->keys[i];
        json_object_set_new(object, key->name, value_json(key, &row->context));
    }
    struct measures measures = row_measures(row);
    for (size_t i = 0; i < ROW_MEASURES; i++)
        json_object_set_new(object, measures.each[i].name, number(measures.each[i].value));
    json_object_set_new(object, "histogram", histogram_json(&row->lengths));
    return object;
}

static json_t *summary_json(const struct profile *profile)
{
    const struct overview *overview = &profile->overview;
    json_t *summary = json_pack("{ss? ss? sb}", "host", overview->host, "server_version",
                                overview->server_version, "complete", overview->complete);
    const struct {
        const char *name;
        uint64_t value;
        bool known;
    } numbers[] = {
        {"cpus", overview->cpus, overview->cpus > 0},
        {"unix_time_ns", overview->unix_time_ns, true},
        {"duration_ns", overview->duration_ns, true},
        {"threshold_ns", overview->threshold_ns, true},
        {"waits", profile->waits, true},
        {"wait_ns", profile->wait_ns, true},
        {"exact_waits", overview->exact_waits, overview->has_exact},
        {"exact_wait_ns", overview->exact_wait_ns, overview->has_exact},
        {"lost_waits", overview->lost_waits, true},
        {"lost_wait_ns", overview->lost_wait_ns, true},
        {"lttng_losses", overview->lttng_losses, true},
        {"untracked_processes", overview->untracked_processes, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        json_object_set_new(summary, numbers[i].name,
                            numbers[i].known ? number(numbers[i].value) : json_null());
    json_t *marks = json_array();
    for (guint i = 0; i < profile->strategy_marks->len; i++) {
        const struct strategy_mark *mark =
            &g_array_index(profile->strategy_marks, struct strategy_mark, i);
        json_array_append_new(marks, json_pack("{so ss ss? ss}", "after_ns", number(mark->after_ns),
                                               "kind", mark->kind, "lock", mark->lock, "strategy",
                                               mark->strategy));
    }
    json_object_set_new(summary, "strategies", marks);
    json_object_set_new(summary, "findings", findings_json(profile));
    return summary;
}

static void write_and_free(FILE *out, const char *before, json_t *json, size_t flags)
{
    fputs(before, out);
    json_dumpf(json, out, flags);
    json_decref(json);
}

/* Row by row: as one tree, a large report would take many times the memory of its profile. */
static void write_json(FILE *out, const struct profile *profile)
{
    write_and_free(out, "{", summary_json(profile), JSON_EMBED);
    fputs(", \"rows\": [", out);
    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    for (guint i = 0; i < rows->len; i++)
        write_and_free(out, i ? ",\n" : "\n", row_json(rows->pdata[i]), 0);
    fputs("\n]}\n", out);
}

const struct format format_json = {
    .name = "json",
    .extension = "json",
    .default_keys = "lock,kind",
    .write = write_json,
    .tells_caveats = true,
    .needs_details = true,
};
