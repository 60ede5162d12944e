/*
 * The data of the HTML pages. For the report, page/selection.js has its types. Every number is a
 * series over time, so that the page can add up any range. What does not fit its budget is folded
 * into OTHERS_NAME.
 */
#include <string.h>

#include "analyzer/filter/filter.h"
#include "analyzer/findings/alerts.h"
#include "analyzer/findings/summary.h"
#include "analyzer/formats/format.h"
#include "analyzer/formats/json.h"
#include "analyzer/formats/page.h"
#include "common/units.h"

#define MOST_ALERTS 5
#define PAGE_KEYS LOCK_KEYS ",stack"
#define MOST_LOCKS 100
#define MOST_STACKS 4000 /* in each flame graph */
#define MOST_MARKS 200   /* of each sort */
#define MOST_FRAMES 256
#define MOST_LISTED 3
#define LEAST_SHARE_INVERSE 1000
#define PART_BYTES 1500000   /* for the locks, and for each flame graph */
#define DIFF_BYTES (6 << 20) /* for the flame graph of a diff */
#define ESCAPED_BYTES 6      /* the most that one byte of a name can become */

PAGE_EMBED(report_script, PAGE_FILE("analyzer/formats/page/selection.js")
                              PAGE_FILE("analyzer/formats/page/plots.js")
                                  PAGE_FILE("analyzer/formats/page/report.js"));
PAGE_EMBED(diff_script, PAGE_FILE("analyzer/formats/page/diff.js"));

struct page_data {
    struct buckets buckets;
    json_t *names, *name_numbers, *notes;
    size_t bytes;      /* in the part being written */
    size_t lock_count; /* of those with a name; it is also the number of OTHERS_NAME */
    const struct context *locks[MOST_LOCKS];
};

static json_t *name_json(struct page_data *page, const char *name)
{
    name = name ?: UNKNOWN_NAME;
    if (!json_object_get(page->name_numbers, name)) {
        json_object_set_new(page->name_numbers, name,
                            json_integer((json_int_t)json_array_size(page->names)));
        json_array_append_new(page->names, json_string(name));
        page->bytes += ESCAPED_BYTES * strlen(name) + strlen("\"\",");
    }
    return json_incref(json_object_get(page->name_numbers, name));
}

static json_t *key_json(struct page_data *page, const struct key *key,
                        const struct context *context)
{
    g_autofree char *text = key_text(key, context);
    return name_json(page, text);
}

static void append_counted(struct page_data *page, json_t *list, json_t *item)
{
    page->bytes += json_dumpb(item, NULL, 0, JSON_COMPACT);
    json_array_append_new(list, item);
}

/* The number of the first bucket that is not empty, then the values from there to the last such. */
static json_t *series_json(const struct page_data *page, const struct timeline *timeline)
{
    size_t first = 0, end = page->buckets.count;
    while (first < end && !timeline_at(timeline, page->buckets, first))
        first++;
    while (first < end && !timeline_at(timeline, page->buckets, end - 1))
        end--;
    json_t *series = json_pack("[i]", (int)first);
    for (size_t i = first; i < end; i++)
        json_array_append_new(series,
                              json_integer((json_int_t)timeline_at(timeline, page->buckets, i)));
    return series;
}

static void note_folded(struct page_data *page, size_t count, const char *singular,
                        const char *plural)
{
    if (count)
        json_array_append_new(page->notes,
                              json_sprintf("To keep this page small, " OTHERS_NAME
                                           " stands for the lightest %s. Totals are exact.",
                                           count_of(count, singular, plural).text));
}

static size_t lock_number(const struct page_data *page, const struct context *context)
{
    size_t number = 0;
    while (number < page->lock_count && !same_lock(page->locks[number], context))
        number++;
    return number;
}

/* Each is named by the first of the aspect's keys that it has. */
static json_t *heaviest_json(struct page_data *page, const struct lock_summary *lock,
                             enum aspect aspect)
{
    struct grouping keys = grouping_of(aspect_layouts[aspect].keys);
    json_t *list = json_array();
    for (guint i = 0; i < MIN(lock->rows[aspect]->len, MOST_LISTED); i++) {
        const struct row *row = lock->rows[aspect]->pdata[i];
        if (row->wait_ns < lock->all.wait_ns / LEAST_SHARE_INVERSE)
            break;
        size_t key = 0;
        while (key + 1 < keys.count && !keys.keys[key]->of(&row->context).bits)
            key++;
        json_array_append_new(list, json_pack("[oI]", key_json(page, keys.keys[key], &row->context),
                                              (json_int_t)row->wait_ns));
    }
    return list;
}

static json_t *aspects_json(struct page_data *page, const struct summary *summary,
                            const struct context *context)
{
    for (guint i = 0; i < summary->locks->len; i++) {
        const struct lock_summary *lock = summary->locks->pdata[i];
        if (same_lock(&lock->all.context, context))
            return json_pack("{so so so so}", "Instances",
                             heaviest_json(page, lock, ASPECT_INSTANCES), "Objects",
                             heaviest_json(page, lock, ASPECT_OBJECTS), "Waiters ran",
                             heaviest_json(page, lock, ASPECT_QUERIES), "Holders ran",
                             heaviest_json(page, lock, ASPECT_HOLDER_QUERIES));
    }
    return json_object();
}

static json_t *lock_json(struct page_data *page, const struct row *row, json_t *aspects)
{
    json_t *bands = json_array();
    for (struct band band = {0}; histogram_next_band(&row->lengths, &band);) {
        unsigned number = histogram_band(band.from_ns);
        json_array_append_new(bands,
                              json_pack("{si sf sf so so}", "number", number, "from_ns",
                                        (double)band.from_ns, "to_ns", (double)band.to_ns, "counts",
                                        series_json(page, row->bands->counts[number]), "ns",
                                        series_json(page, row->bands->ns[number])));
    }
    return json_pack("{so ss sI sI sI so so}", "name", name_json(page, row->context.lock), "kind",
                     row->context.kind ?: "", "p50_ns",
                     (json_int_t)histogram_percentile(&row->lengths, 50), "p99_ns",
                     (json_int_t)histogram_percentile(&row->lengths, 99), "max_ns",
                     (json_int_t)row->lengths.max_ns, "bands", bands, "aspects", aspects);
}

static json_t *locks_json(struct page_data *page, const struct profile *profile)
{
    g_autoptr(Summary) summary = summary_new(profile);
    g_autoptr(GPtrArray) rows = profile_ranking(profile->details[DETAIL_LENGTH_TIMES]);
    struct row others = {.context.lock = OTHERS_NAME};
    json_t *locks = json_array();
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        if (i < MOST_LOCKS && page->bytes < PART_BYTES) {
            page->locks[page->lock_count++] = &row->context;
            append_counted(page, locks,
                           lock_json(page, row, aspects_json(page, summary, &row->context)));
        } else {
            row_merge(&others, row);
            band_timelines_merge(&others.bands, row->bands);
        }
    }
    if (others.bands)
        json_array_append_new(locks, lock_json(page, &others, json_object()));
    note_folded(page, rows->len - page->lock_count, "lock", "locks");
    histogram_clear(&others.lengths);
    band_timelines_free(others.bands);
    return locks;
}

static void append_stack(struct page_data *page, json_t *frames, const struct call_stack *stack)
{
    if (!stack)
        json_array_append_new(frames, name_json(page, NULL));
    else if (stack->depth > MOST_FRAMES)
        json_array_append_new(frames, name_json(page, TRUNCATED_FRAME));
    for (size_t i = stack ? MIN(stack->depth, MOST_FRAMES) : 0; i > 0; i--)
        json_array_append_new(frames, name_json(page, stack->frames[i - 1]));
}

/* As in folded output, the keys that the user added come before the stack. */
static json_t *waiter_frames(struct page_data *page, const struct row *row)
{
    struct grouping own = grouping_of(PAGE_KEYS);
    json_t *frames = json_array();
    for (size_t i = 0; i < row->grouping->count; i++)
        if (!grouping_has(&own, row->grouping->keys[i]->name))
            json_array_append_new(frames, key_json(page, row->grouping->keys[i], &row->context));
    append_stack(page, frames, row->context.stack);
    return frames;
}

static json_t *holder_frames(struct page_data *page, const struct row *row)
{
    json_t *frames = json_array();
    if (row->context.state == STATE_HELD)
        append_stack(page, frames, row->context.holder_stack);
    else
        json_array_append_new(frames, name_json(page, row->context.state == STATE_WOKEN
                                                          ? "[woken, but without a CPU]"
                                                          : "[holder unknown]"));
    return frames;
}

static json_t *stack_json(const struct page_data *page, size_t lock, json_t *frames,
                          const struct timeline *timeline)
{
    return json_pack("{si so so}", "lock", (int)lock, "frames", frames, "ns",
                     series_json(page, timeline));
}

static json_t *stacks_json(struct page_data *page, const struct profile *profile,
                           json_t *(*frames_of)(struct page_data *, const struct row *),
                           const char *singular, const char *plural)
{
    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    struct timeline *others[MOST_LOCKS + 1] = {0};
    json_t *stacks = json_array();
    page->bytes = 0;
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        size_t lock = lock_number(page, &row->context);
        if (i < MOST_STACKS && page->bytes < PART_BYTES)
            append_counted(page, stacks,
                           stack_json(page, lock, frames_of(page, row), row->timeline));
        else
            timeline_merge(&others[lock], row->timeline);
    }
    /* Stacks that the profile itself has folded cannot be counted, and have a caveat already. */
    if (!profile->overview.has_folded_stacks)
        note_folded(page, rows->len - json_array_size(stacks), singular, plural);
    for (size_t lock = 0; lock <= page->lock_count; lock++) {
        if (others[lock])
            json_array_append_new(stacks, stack_json(page, lock,
                                                     json_pack("[o]", name_json(page, OTHERS_NAME)),
                                                     others[lock]));
        g_free(others[lock]);
    }
    return stacks;
}

static guint marks_shown(struct page_data *page, const GArray *marks, const char *what)
{
    if (marks->len > MOST_MARKS)
        json_array_append_new(page->notes,
                              json_sprintf("The timeline marks only the first %d of %s %s.",
                                           MOST_MARKS, count_format(marks->len).text, what));
    return MIN(marks->len, MOST_MARKS);
}

static json_t *strategies_json(struct page_data *page, const struct profile *profile)
{
    json_t *list = json_array();
    guint count = marks_shown(page, profile->strategy_marks, "strategies");
    for (guint i = 0; i < count; i++) {
        const struct strategy_mark *mark =
            &g_array_index(profile->strategy_marks, struct strategy_mark, i);
        if (!strategy_mark_is_default(mark))
            json_array_append_new(list, json_pack("{sI ss}", "after_ns", (json_int_t)mark->after_ns,
                                                  "text", strategy_mark_text(mark)));
    }
    return list;
}

static json_t *overview_json(const struct profile *profile)
{
    const struct overview *overview = &profile->overview;
    return json_pack("{sI sI ss ss sI sI sI sI sI sb so}", "since_ns",
                     (json_int_t)filter_range(overview->filter).since_ns, "span_ns",
                     (json_int_t)overview->span_ns, "host", overview->host ?: UNKNOWN_NAME,
                     "server_version", overview->server_version ?: UNKNOWN_NAME, "cpus",
                     (json_int_t)overview->cpus, "unix_time_ns", (json_int_t)overview->unix_time_ns,
                     "duration_ns", (json_int_t)overview->duration_ns, "active_ns",
                     (json_int_t)overview_active_ns(overview), "locked_ns",
                     (json_int_t)overview_locked_ns(overview), "not_a_lock_problem",
                     profile_acquits_locks(profile), "findings", findings_json(profile));
}

static void write_html(FILE *out, const struct profile *profile)
{
    struct page_data page = {
        .buckets = timeline_buckets(profile->overview.span_ns, TIMELINE_BUCKETS),
        .names = json_array(),
        .name_numbers = json_object(),
        .notes = caveats_json(overview_caveats(&profile->overview)),
    };
    g_autoptr(GArray) alerts = profile_alerts(profile);
    for (guint i = 0; i < MIN(alerts->len, MOST_ALERTS); i++) {
        const struct alert *alert = &g_array_index(alerts, struct alert, i);
        json_array_insert_new(page.notes, i, json_sprintf("%s: %s", alert->label, alert->text));
    }
    json_t *data = overview_json(profile);
    json_object_set_new(data, "locks", locks_json(&page, profile));
    json_object_set_new(
        data, "waiters",
        stacks_json(&page, profile, waiter_frames, "stack of a waiter", "stacks of waiters"));
    json_object_set_new(data, "holders",
                        stacks_json(&page, profile->details[DETAIL_HOLDER_TIMES], holder_frames,
                                    "stack of a holder", "stacks of holders"));
    json_object_set_new(data, "gaps", gaps_json(&profile->overview));
    guint checkpoints = marks_shown(&page, profile->checkpoints, "checkpoints");
    json_object_set_new(data, "checkpoints",
                        checkpoints_json(profile, checkpoints, profile->overview.span_ns));
    json_object_set_new(data, "strategies", strategies_json(&page, profile));
    json_object_update_new(data, json_pack("{si sI so so}", "buckets", (int)page.buckets.count,
                                           "bucket_ns", (json_int_t)page.buckets.width_ns, "names",
                                           page.names, "notes", page.notes));

    g_autofree char *title =
        g_strconcat("Lock waits on ", profile->overview.host ?: UNKNOWN_NAME, NULL);
    page_write(out, title, data, report_script);
    json_decref(data);
    json_decref(page.name_numbers);
}

/* The smallest changes become one frame, if the page would get too large. */
static json_t *paths_json(const struct diff *diff)
{
    json_t *paths = json_array();
    g_autoptr(GArray) changes = diff_changes(diff);
    double rest[SIDES] = {0};
    size_t bytes = 0;
    for (guint i = 0; i < changes->len; i++) {
        const struct difference *change = &g_array_index(changes, struct difference, i);
        double before = change->sides[BEFORE].wait_ns, after = change->sides[AFTER].wait_ns;
        if (bytes >= DIFF_BYTES) {
            rest[BEFORE] += before;
            rest[AFTER] += after;
            continue;
        }
        g_autofree char *path = folded_path(&diff->profiles[BEFORE]->grouping, change->context);
        json_t *entry = json_pack("[s f f]", path, before, after);
        bytes += json_dumpb(entry, NULL, 0, JSON_COMPACT);
        json_array_append_new(paths, entry);
    }
    if (rest[BEFORE] || rest[AFTER])
        json_array_append_new(paths, json_pack("[s f f]", OTHERS_NAME, rest[BEFORE], rest[AFTER]));
    return paths;
}

static void write_diff(FILE *out, const struct diff *diff)
{
    g_autoptr(Profile) before = profile_regroup(diff->profiles[BEFORE], "lock");
    g_autoptr(Profile) after = profile_regroup(diff->profiles[AFTER], "lock");
    json_auto_t *data = diff_header_json(diff);
    struct diff by_lock = {.profiles = {before, after}};
    g_autoptr(GArray) changes = diff_changes(&by_lock);
    json_t *locks = json_array();
    for (guint i = 0; i < changes->len; i++)
        json_array_append_new(locks,
                              change_json(&by_lock, &g_array_index(changes, struct difference, i)));
    json_object_set_new(data, "locks", locks);
    json_object_set_new(data, "paths", paths_json(diff));
    page_write(out, "Lock waits, before and after", data, diff_script);
}

const struct format format_html = {
    .id = {"html", NULL},
    .default_keys = PAGE_KEYS,
    .timeline_keys = PAGE_KEYS,
    .diff_keys = "lock,stack",
    .needed_keys = PAGE_KEYS,
    .write = write_html,
    .write_diff = write_diff,
    .is_bounded = true,
    .tells_caveats = true,
    .needs_details = true,
    .needs_timeline = true,
    .needs_timed_details = true,
};
