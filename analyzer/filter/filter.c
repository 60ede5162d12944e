#include "analyzer/filter/filter.h"

#include "common/fail.h"
#include "common/units.h"

static const struct range whole_recording = {0, RANGE_OPEN};

static GDateTime *on_date(const char *date, const char *time)
{
    g_autofree char *text = g_strconcat(date, "T", time, NULL);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    return g_date_time_new_from_iso8601(text, zone);
}

/* A time without a date is the first such time from 12 hours before the recording's start. */
static GDateTime *clock_time(const char *text, GDateTime *start)
{
    g_autoptr(GRegex) form =
        g_regex_new("^\\s*(?:(\\d{4}-\\d\\d-\\d\\d)[ T]+)?(\\d\\d?)(:\\d\\d)(:[\\d.]+)? "
                    "*(Z|UTC|[-+][\\d:]+)?\\s*$",
                    G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return NULL;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    const char *seconds = parts[4] && *parts[4] ? parts[4] : ":00";
    const char *zone = parts[4] && parts[5] ? parts[5] : "";
    g_autofree char *time = g_strconcat(parts[2][1] ? "" : "0", parts[2], parts[3], seconds,
                                        g_ascii_isalpha(*zone) ? "Z" : zone, NULL);
    if (*parts[1])
        return on_date(parts[1], time);
    for (int days = -1;; days++) {
        g_autoptr(GDateTime) day = g_date_time_add_days(start, days);
        g_autofree char *date = g_date_time_format(day, "%F");
        g_autoptr(GDateTime) moment = on_date(date, time);
        if (!moment || g_date_time_difference(start, moment) < G_TIME_SPAN_DAY / 2)
            return g_steal_pointer(&moment);
    }
}

/*
 * Reads "10s", "14:03:20" or "2026-03-01 14:03:20", for a recording that began at unix_time_ns. A
 * moment before that is 0.
 */
static bool moment_parse(const char *text, uint64_t unix_time_ns, uint64_t *after_ns,
                         GError **error)
{
    if (!strchr(text, ':'))
        return duration_parse(text, after_ns, error);
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_local((gint64)(unix_time_ns / NS_PER_S));
    g_autoptr(GDateTime) moment = clock_time(text, start);
    if (!moment)
        return fail(error,
                    "\"%.60s\" is not a time" HINT
                    "write it like 10s, 14:03:20 or \"2026-03-01 14:03:20\"",
                    text);
    gint64 us = g_date_time_difference(moment, start);
    uint64_t ns = (uint64_t)CLAMP(us, 0, INT64_MAX / 1000) * NS_PER_US;
    *after_ns = ns - MIN(ns, unix_time_ns % NS_PER_S);
    return true;
}

bool filter_set_range(struct filter *filter, uint64_t unix_time_ns, GError **error)
{
    const char *since = filter->options->since, *until = filter->options->until;
    filter->range = whole_recording;
    return (!since || moment_parse(since, unix_time_ns, &filter->range.since_ns, error)) &&
           (!until || moment_parse(until, unix_time_ns, &filter->range.until_ns, error));
}

/* Elsewhere a bare number is seconds. For a wait it could mean any unit, so it is refused. */
static bool parse_min_wait(const char *text, uint64_t *ns, GError **error)
{
    if (!duration_parse(text, ns, error))
        return false;
    return !*ns || text[strspn(text, "0123456789. ")] ||
           fail(error, "--min-wait %.60s has no unit" HINT "write it like 500us or 10ms", text);
}

struct filter *filter_new(const struct filter_options *options, GError **error)
{
    struct filter filter = {.options = options};
    if (!filter_set_range(&filter, 0, error) ||
        (options->min_wait && !parse_min_wait(options->min_wait, &filter.min_wait_ns, error)))
        return NULL;
    /* Clock times can be compared only once the trace tells when it began. */
    if (options->until && !strchr(options->until, ':') && !strchr(options->since ?: "", ':') &&
        filter.range.since_ns >= filter.range.until_ns) {
        fail(error,
             "--until %.60s leaves no time" HINT
             "it counts from the start of the recording, and must be later than --since",
             options->until);
        return NULL;
    }
    filter.conditions = conditions_parse(options->where, error);
    if (!filter.conditions)
        return NULL;
    filter.notes = g_ptr_array_new_with_free_func(g_free);
    return g_memdup2(&filter, sizeof filter);
}

void filter_free(struct filter *filter)
{
    conditions_free(filter->conditions);
    g_ptr_array_unref(filter->notes);
    g_free(filter);
}

static bool has_range(const struct filter *filter)
{
    return filter->options->since || filter->options->until;
}

bool filter_picks_waits(const struct filter *filter)
{
    return filter && (filter->min_wait_ns || conditions_keys(filter->conditions)->count);
}

bool filter_keeps_whole_locks(const struct filter *filter)
{
    if (!filter)
        return true;
    const struct grouping *keys = conditions_keys(filter->conditions);
    size_t lock_keys = grouping_has(keys, "lock") + grouping_has(keys, "kind");
    return keys->count == lock_keys && !filter->min_wait_ns;
}

bool filter_is_on(const struct filter *filter)
{
    return filter_picks_waits(filter) || (filter && has_range(filter));
}

struct range filter_range(const struct filter *filter)
{
    return filter ? filter->range : whole_recording;
}

struct grouping filter_add_keys(const struct filter *filter, struct grouping grouping)
{
    const struct grouping *keys = filter ? conditions_keys(filter->conditions) : NULL;
    for (size_t i = 0; keys && i < keys->count; i++)
        grouping_add(&grouping, keys->keys[i]->name, NULL);
    return grouping;
}

/* Of the changes before the range, each lock keeps the last, dated at the range's start. */
static void crop_strategies(GArray *marks, struct range range)
{
    struct strategy_mark *all = (struct strategy_mark *)marks->data;
    guint kept = 0;
    for (guint i = 0; i < marks->len; i++) {
        struct strategy_mark mark = all[i];
        if (mark.after_ns >= range.until_ns)
            continue;
        mark.after_ns = range_overlap(range, 0, mark.after_ns);
        guint place = mark.after_ns ? kept : 0;
        while (place < kept && (all[place].lock != mark.lock || all[place].kind != mark.kind))
            place++;
        all[place] = mark;
        kept = MAX(kept, place + 1);
    }
    g_array_set_size(marks, kept);
}

static void crop_checkpoints(GArray *marks, struct range range)
{
    struct checkpoint_mark *all = (struct checkpoint_mark *)marks->data;
    guint kept = 0;
    for (guint i = 0; i < marks->len; i++) {
        struct checkpoint_mark mark = all[i];
        if (mark.from_ns < range.until_ns && mark.to_ns >= range.since_ns)
            all[kept++] = (struct checkpoint_mark){
                range_overlap(range, 0, mark.from_ns),
                mark.to_ns >= range.until_ns ? STILL_RUNNING : mark.to_ns - range.since_ns};
    }
    g_array_set_size(marks, kept);
}

/* The server's counters are for whole locks and the whole recording. */
static void crop_exact_totals(struct profile *profile, struct filter *filter)
{
    struct overview *overview = &profile->overview;
    overview->has_exact &= filter_keeps_whole_locks(filter) && !has_range(filter) && profile->waits;
    overview->exact_waits = overview->exact_wait_ns = 0;
    struct exact_totals *all = (struct exact_totals *)profile->exact_totals->data;
    guint kept = 0;
    for (guint i = 0; overview->has_exact && i < profile->exact_totals->len; i++) {
        struct context lock = {.lock = all[i].lock, .kind = all[i].kind};
        if (!conditions_pass(filter->conditions, &lock, false))
            continue;
        overview->exact_waits += all[i].waits;
        overview->exact_wait_ns += all[i].wait_ns;
        all[kept++] = all[i];
    }
    g_array_set_size(profile->exact_totals, kept);
}

static bool fail_empty_range(const struct overview *overview, GError **error)
{
    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_local((gint64)(overview->unix_time_ns / NS_PER_S));
    g_autofree char *when = g_date_time_format(start, "%F %T %Z");
    return fail(error,
                "nothing was recorded between --since and --until" HINT
                "the recording began at %s and took %s; a time such as 10s counts from its start",
                when, duration_format(overview->span_ns).text);
}

static void add_notes(const struct filter *filter, uint64_t chosen_wait_ns)
{
    if (has_range(filter))
        g_ptr_array_add(
            filter->notes,
            g_strdup_printf("Only the time from %s to %s counts, of a recording of %s.",
                            duration_format(filter->range.since_ns).text,
                            duration_format(MIN(filter->range.until_ns, filter->recording_ns)).text,
                            duration_format(filter->recording_ns).text));
    if (!filter_picks_waits(filter))
        return;
    g_autofree char *conditions = conditions_text(filter->conditions);
    g_ptr_array_add(
        filter->notes,
        g_strdup_printf("Only waits%s%s%s%s count: %s of the %s lost in all. Shares are of these "
                        "waits, and findings are left out.",
                        filter->min_wait_ns ? " of at least " : "",
                        filter->min_wait_ns ? duration_format(filter->min_wait_ns).text : "",
                        *conditions ? " with " : "", conditions,
                        share_format(chosen_wait_ns, filter->range_wait_ns, 1).text,
                        duration_format(filter->range_wait_ns).text));
    conditions_note_unmatched(filter->conditions, filter->notes);
}

bool filter_finish(struct profile *profile, GError **error)
{
    struct overview *overview = &profile->overview;
    struct filter *filter = overview->filter;
    if (!filter_is_on(filter))
        return true;
    if (!filter->covered_ns && has_range(filter))
        return fail_empty_range(overview, error);
    filter->recording_ns = overview->span_ns;
    overview->span_ns = range_overlap(filter->range, 0, overview->span_ns);
    overview->duration_ns = filter->covered_ns;
    overview->unix_time_ns = MIN(overview->unix_time_ns + filter->range.since_ns, INT64_MAX);
    crop_strategies(profile->strategy_marks, filter->range);
    crop_checkpoints(profile->checkpoints, filter->range);
    crop_exact_totals(profile, filter);
    add_notes(filter, profile->wait_ns);
    overview->filter_notes = filter->notes;
    return true;
}
