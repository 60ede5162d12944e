#include "analyzer/formats/json.h"
#include "analyzer/filter/filter.h"
#include "analyzer/findings/alerts.h"
#include "analyzer/findings/findings.h"
#include "analyzer/findings/summary.h"
#include "analyzer/formats/format.h"

#define MOST_LISTED 10

static json_t *number(uint64_t value)
{
    return json_integer((json_int_t)value);
}

json_t *number_or_null(uint64_t value)
{
    return value ? number(value) : json_null();
}

json_t *strings_json(const void *strings, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(((const char *const *)strings)[i]));
    return array;
}

static json_t *value_json(const struct key *key, const struct context *context)
{
    union value value = key->of(context);
    if (!value.bits)
        return json_null();
    if (key_is_numeric(key))
        return json_integer(value.number - (key->type == VALUE_BLOCK));
    if (key->type == VALUE_STACK)
        return strings_json(value.stack->frames, value.stack->depth);
    g_autofree char *text = key_text(key, context);
    return json_string(text);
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

json_t *keys_json(const struct grouping *grouping, const struct context *context)
{
    json_t *object = json_object();
    for (size_t i = 0; i < grouping->count; i++)
        json_object_set_new(object, grouping->keys[i]->name,
                            value_json(grouping->keys[i], context));
    return object;
}

static json_t *timed_json(const char *keys, const struct context *context, uint64_t wait_ns)
{
    struct grouping grouping = grouping_of(keys);
    json_t *object = keys_json(&grouping, context);
    json_object_set_new(object, "wait_ns", number(wait_ns));
    return object;
}

static json_t *heaviest_json(const char *keys, const GPtrArray *rows)
{
    json_t *list = json_array();
    for (guint i = 0; i < MIN(rows->len, MOST_LISTED); i++) {
        const struct row *row = rows->pdata[i];
        json_array_append_new(list, timed_json(keys, &row->context, row->wait_ns));
    }
    return list;
}

static json_t *states_json(const struct lock_summary *lock)
{
    return json_pack("{so so so so so}", "held_ns", number(lock->held_ns), "woken_ns",
                     number(lock->all.woken_ns), "unknown_holder_ns",
                     number(summary_unknown_ns(lock)), "beaten", number(lock->all.beaten),
                     "unfinished", number(lock->all.unfinished));
}

static json_t *lock_json(const struct lock_summary *lock)
{
    static const char *const spreads[] = {
        [SPREAD_ONE_HOT] = "one_hot", [SPREAD_SOME_HOT] = "some_hot", [SPREAD_EVEN] = "even"};
    const struct exact_totals *exact = &lock->exact;
    json_t *object = timed_json(LOCK_KEYS, &lock->all.context, lock->all.wait_ns);
    json_t *share = lock->requests
                        ? json_real((double)summary_contended(lock) / (double)lock->requests)
                        : json_null();
    json_object_update_new(
        object, json_pack("{so so so so so ss?}", "waits", number(lock->all.lengths.count),
                          "acquisitions", number_or_null(exact->acquisitions), "contended_share",
                          share, "hold_ns", number_or_null(exact->hold_ns), "partitions",
                          number_or_null(lock->partitions), "spread", spreads[lock->spread]));
    json_object_update_new(object, states_json(lock));
    for (size_t i = 0; i < ASPECTS; i++)
        json_object_set_new(object, aspect_layouts[i].name,
                            heaviest_json(aspect_layouts[i].keys, lock->rows[i]));
    return object;
}

json_t *activity_json(const struct overview *overview)
{
    json_t *activity = json_pack("{so}", "active_ns", number(overview_active_ns(overview)));
    for (size_t i = 0; i < ACTIVITY_CLASSES; i++)
        json_object_set_new(activity, activity_classes[i].field, number(overview->activity_ns[i]));
    return activity;
}

static json_t *single_wait_json(const struct single_wait *wait)
{
    return timed_json(LOCK_KEYS ",instance,pid,site,query,holder,holder_site", &wait->context,
                      wait->wait_ns);
}

json_t *alerts_json(const GArray *alerts)
{
    json_t *list = json_array();
    for (guint i = 0; i < alerts->len; i++) {
        const struct alert *alert = &g_array_index(alerts, struct alert, i);
        json_t *pids = json_array();
        for (guint place = 0; place < alert->pids->len; place++)
            json_array_append_new(pids, number(g_array_index(alert->pids, uint64_t, place)));
        json_array_append_new(list, json_pack("{ss so si ss}", "type", alert->name, "pids", pids,
                                              "others", alert->others, "text", alert->text));
    }
    return list;
}

static json_t *details_json(const struct profile *profile)
{
    g_autoptr(Summary) summary = summary_new(profile);
    json_t *locks = json_array(), *lines = json_array(), *unfinished = json_array();
    for (guint i = 0; i < summary->locks->len; i++)
        json_array_append_new(locks, lock_json(summary->locks->pdata[i]));
    for (guint i = 0; i < MIN(summary->cache_lines->len, MOST_LISTED); i++)
        json_array_append_new(
            lines, heaviest_json(LOCK_KEYS ",instance,address", summary->cache_lines->pdata[i]));
    for (guint i = 0; i < profile->unfinished_waits->len; i++)
        json_array_append_new(unfinished, single_wait_json(&g_array_index(profile->unfinished_waits,
                                                                          struct single_wait, i)));
    json_t *activity = activity_json(&profile->overview);
    json_object_set_new(activity, "not_a_lock_problem",
                        json_boolean(profile_acquits_locks(profile)));
    json_t *details = states_json(&summary->total);
    json_object_update_new(
        details,
        json_pack("{so so so so so}", "activity", activity, "longest_wait",
                  profile->longest_wait.wait_ns ? single_wait_json(&profile->longest_wait)
                                                : json_null(),
                  "unfinished_waits", unfinished, "locks", locks, "shared_cache_lines", lines));
    g_autoptr(GArray) alerts = profile_alerts(profile);
    if (alerts->len)
        json_object_set_new(details, "alerts", alerts_json(alerts));
    return details;
}

static json_t *timeline_json(const struct timeline *timeline, struct buckets buckets)
{
    json_t *times = json_array();
    for (size_t i = 0; i < buckets.count; i++)
        json_array_append_new(times, number(timeline_at(timeline, buckets, i)));
    return json_pack("{so so}", "bucket_ns", number(buckets.width_ns), "wait_ns", times);
}

static json_t *row_json(const struct profile *profile, const struct row *row)
{
    json_t *object = keys_json(row->grouping, &row->context);
    g_autofree char *source =
        grouping_has(row->grouping, "stack") ? stack_site_source(row->context.stack) : NULL;
    if (source)
        json_object_set_new(object, "site_source", json_string(source));
    struct measures measures = row_measures(row);
    for (size_t i = 0; i < ROW_MEASURES; i++)
        json_object_set_new(object, measures.each[i].name, number(measures.each[i].value));
    json_object_set_new(object, "histogram", histogram_json(&row->lengths));
    if (profile->has_timeline)
        json_object_set_new(object, "timeline",
                            timeline_json(row->timeline, timeline_buckets(profile->overview.span_ns,
                                                                          TIMELINE_BUCKETS)));
    return object;
}

static json_t *period_json(uint64_t from_ns, uint64_t to_ns)
{
    return json_pack("{so so}", "from_ns", number(from_ns), "to_ns",
                     to_ns == STILL_RUNNING ? json_null() : number(to_ns));
}

json_t *checkpoints_json(const struct profile *profile, guint count, uint64_t latest_ns)
{
    const struct checkpoint_mark *marks = (struct checkpoint_mark *)profile->checkpoints->data;
    json_t *list = json_array();
    for (guint i = 0; i < count; i++)
        json_array_append_new(list, period_json(marks[i].from_ns, MIN(marks[i].to_ns, latest_ns)));
    return list;
}

json_t *gaps_json(const struct overview *overview)
{
    json_t *gaps = json_array();
    for (size_t i = 0; i < overview->gap_count; i++)
        json_array_append_new(gaps,
                              period_json(overview->gaps[i].since_ns, overview->gaps[i].until_ns));
    return gaps;
}

static json_t *filter_json(const struct filter *filter)
{
    if (!filter_is_on(filter))
        return json_null();
    g_autofree char *where = conditions_text(filter->conditions);
    return json_pack("{ss? so so so so}", "where", *where ? where : NULL, "min_wait_ns",
                     number(filter->min_wait_ns), "since_ns", number(filter->range.since_ns),
                     "recording_ns", number(filter->recording_ns), "notes",
                     strings_json(filter->notes->pdata, filter->notes->len));
}

static json_t *finding_json(const struct finding *finding)
{
    const struct rule *rule = finding->rule;
    const struct call_stack *stack = finding->stack;
    const GPtrArray *evidence = finding->evidence;
    return json_pack("{ss ss ss? ss sI sI so so? ss? ss ss ss ss}", "rule", rule->name, "title",
                     rule->title, "subject", finding->subject, "pattern", rule->cause, "count",
                     (json_int_t)finding->waits, "wait_ns", (json_int_t)finding->wait_ns,
                     "evidence", strings_json(evidence->pdata, evidence->len), "stack",
                     stack ? strings_json(stack->frames, stack->depth) : NULL, "database",
                     finding->database, "confirm", finding->query, "expect", rule->expect, "remedy",
                     finding->remedy, "caution", finding->caution);
}

json_t *findings_json(const struct profile *profile)
{
    g_autoptr(GPtrArray) findings = findings_of(profile);
    json_t *array = json_array();
    for (guint i = 0; i < findings->len; i++)
        json_array_append_new(array, finding_json(findings->pdata[i]));
    return array;
}

static json_t *summary_json(const struct profile *profile)
{
    const struct overview *overview = &profile->overview;
    json_t *summary =
        json_pack("{ss? ss? sb sb sb ss? ss? ss? sb sb}", "host", overview->host, "server_version",
                  overview->server_version, "complete", overview->complete, "raw_queries",
                  overview->has_raw_queries, "damaged_names", overview->has_damaged_names, "damage",
                  overview->damage, "ended_because", overview->ended_because, "saved_after",
                  overview->saved_after, "lacks_earlier_parts", overview->lacks_earlier_parts,
                  "gaps", overview->has_gaps);
    json_object_set_new(summary, "blind_spots", blind_spots_json(overview->blind_spots));
    json_object_set_new(summary, "caveats", caveats_json(overview_caveats(overview)));
    json_object_set_new(summary, "unrecorded", gaps_json(overview));
    const struct {
        const char *name;
        uint64_t value;
        bool known;
    } numbers[] = {
        {"cpus", overview->cpus, overview->cpus > 0},
        {"unix_time_ns", overview->unix_time_ns, true},
        {"duration_ns", overview->duration_ns, true},
        {"span_ns", overview->span_ns, true},
        {"recordings", overview->recordings, true},
        {"threshold_ns", overview->threshold_ns, true},
        {"waits", profile->waits, true},
        {"wait_ns", profile->wait_ns, true},
        {"exact_waits", overview->exact_waits, overview->has_exact},
        {"exact_wait_ns", overview->exact_wait_ns, overview->has_exact},
        {"lost_waits", overview->lost_waits, true},
        {"lost_wait_ns", overview->lost_wait_ns, true},
        {"lost_releases", overview->lost_releases, true},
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
    json_object_set_new(summary, "filter", filter_json(overview->filter));
    json_object_set_new(summary, "strategies", marks);
    json_object_set_new(summary, "checkpoints",
                        checkpoints_json(profile, profile->checkpoints->len, STILL_RUNNING));
    json_object_set_new(summary, "findings", findings_json(profile));
    return summary;
}

static void write_and_free(FILE *out, const char *before, json_t *json, size_t flags)
{
    fputs(before, out);
    json_dumpf(json, out, flags);
    json_decref(json);
}

/* Rows are written one by one: as one tree, they would take many times the profile's memory. */
#define ROWS_OPENING ", \"rows\": ["
#define ROWS_CLOSING "\n]}\n"

static void write_json(FILE *out, const struct profile *profile)
{
    write_and_free(out, "{", summary_json(profile), JSON_EMBED);
    write_and_free(out, ",\n", details_json(profile), JSON_EMBED);
    fputs(ROWS_OPENING, out);
    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    for (guint i = 0; i < rows->len; i++)
        write_and_free(out, i ? ",\n" : "\n", row_json(profile, rows->pdata[i]), 0);
    fputs(ROWS_CLOSING, out);
}

json_t *change_json(const struct diff *diff, const struct difference *change)
{
    json_t *object = keys_json(&diff->profiles[BEFORE]->grouping, change->context);
    struct change_measures measures = change_measures(change);
    for (size_t i = 0; i < CHANGE_MEASURES; i++)
        json_object_set_new(object, measures.each[i].name, json_real(measures.each[i].value));
    return object;
}

json_t *diff_header_json(const struct diff *diff)
{
    struct difference total = diff_total(diff);
    json_t *notes = caveats_json(diff_caveats(diff));
    json_t *header = json_pack("{sf sO so}", "change_ns_per_s", change_growth(&total), "notes",
                               notes, "caveats", notes);
    for (enum side side = 0; side < SIDES; side++) {
        const struct profile *profile = diff->profiles[side];
        const struct overview *overview = &profile->overview;
        json_object_set_new(
            header, side_names[side],
            json_pack("{ss ss? ss? so so so sf so so}", "trace", diff->traces[side], "host",
                      overview->host, "server_version", overview->server_version, "duration_ns",
                      number(overview->duration_ns), "waits", number(profile->waits), "wait_ns",
                      number(profile->wait_ns), "ns_per_s", total.sides[side].wait_ns, "lost_waits",
                      number(overview->lost_waits), "filter", filter_json(overview->filter)));
    }
    return header;
}

static void write_diff(FILE *out, const struct diff *diff)
{
    write_and_free(out, "{", diff_header_json(diff), JSON_EMBED);
    fputs(ROWS_OPENING, out);
    g_autoptr(GArray) changes = diff_changes(diff);
    for (guint i = 0; i < changes->len; i++)
        write_and_free(out, i ? ",\n" : "\n",
                       change_json(diff, &g_array_index(changes, struct difference, i)), 0);
    fputs(ROWS_CLOSING, out);
}

const struct format format_json = {
    .id = {"json", NULL},
    .default_keys = "lock,kind",
    .timeline_keys = "lock,kind",
    .diff_keys = "lock,kind",
    .write = write_json,
    .write_diff = write_diff,
    .tells_caveats = true,
    .can_repeat = true,
    .needs_details = true,
};
