#include "analyzer/filter/filter.h"
#include "analyzer/formats/format.h"
#include "analyzer/formats/text/text.h"

/* How much the default report shows. A lock's further stacks need LEAST_PERCENT of all waiting. */
#define MOST_LOCKS 10
#define MOST_STACKS 5
#define MOST_FRAMES 32
#define MOST_STRATEGY_MARKS 6
#define LEAST_PERCENT 1

#define STACK_INDENT 6

static void write_strategies(struct layout *layout, const GArray *marks, uint64_t since_ns)
{
    guint count = 0;
    for (guint i = 0; i < marks->len; i++) {
        const struct strategy_mark *mark = &g_array_index(marks, struct strategy_mark, i);
        if (strategy_mark_is_default(mark) || ++count > MOST_STRATEGY_MARKS)
            continue;
        fprintf(layout->out, "%-12s%s, from %s\n", count == 1 ? "Strategies" : "",
                strategy_mark_text(mark),
                mark->after_ns ? duration_format(since_ns + mark->after_ns).text : "the start");
    }
    if (count > MOST_STRATEGY_MARKS)
        fprintf(layout->out, "%12sand %s; add --by strategy to compare them\n", "",
                count_of(count - MOST_STRATEGY_MARKS, "more change", "more changes").text);
}

static void write_header(struct layout *layout, const struct profile *profile,
                         const struct summary *summary)
{
    const struct overview *overview = &profile->overview;
    fprintf(layout->out, "Server      PostgreSQL %s on %s",
            overview->server_version ?: UNKNOWN_NAME, overview->host ?: UNKNOWN_NAME);
    if (overview->cpus)
        fprintf(layout->out, ", %s", count_of(overview->cpus, "CPU", "CPUs").text);

    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_local((gint64)(overview->unix_time_ns / NS_PER_S));
    g_autofree char *when = g_date_time_format(start, "%F %T %Z");
    fprintf(layout->out, "\nRecorded    %s, for %s\n", when,
            duration_format(overview->duration_ns).text);

    fprintf(layout->out, "Waits       %s%s\n", count_format(profile->waits).text,
            filter_is_on(overview->filter) ? " that pass the filter: see the note" : "");
    fprintf(layout->out, "Time lost   %s", duration_format(profile->wait_ns).text);
    double waiting = (double)profile->wait_ns / (double)MAX(overview->duration_ns, 1);
    if (overview->duration_ns && waiting >= 0.01)
        fprintf(layout->out, ": on average, %.2f processes were waiting", waiting);

    fputc('\n', layout->out);
    text_write_shares(layout, profile, summary);
    text_write_unfinished(layout, profile);

    fprintf(layout->out, "Lost waits  %s", count_format(overview->lost_waits).text);
    if (overview->lost_wait_ns)
        fprintf(layout->out, ", worth %s%s", overview->lttng_losses ? "at least " : "",
                duration_format(overview->lost_wait_ns).text);
    fputc('\n', layout->out);

    write_strategies(layout, profile->strategy_marks, filter_range(overview->filter).since_ns);
    g_auto(GStrv) caveats = overview_caveats(overview);
    for (char **caveat = caveats; *caveat; caveat++)
        layout_field(layout, 0, "Note", "%s", *caveat);
    fputc('\n', layout->out);
}

static void write_rows(struct layout *layout, const struct profile *profile)
{
    if (profile->waits)
        text_write_rows(layout, profile);
    else if (filter_is_on(profile->overview.filter))
        fputs("No waits pass the filter.\n", layout->out);
    else if (profile->overview.lost_waits || overview_misses_waits(&profile->overview) ||
             !profile->overview.complete)
        fputs("No waits are in this trace, but some may be missing from it.\n", layout->out);
    else
        fputs(
            "No waits: no process had to wait for a spinlock or an LWLock during this recording.\n",
            layout->out);
}

static void write_table(FILE *out, const struct profile *profile)
{
    struct layout *layout = &REPORT_LAYOUT(out);
    g_autoptr(Summary) summary = summary_new(profile);
    write_header(layout, profile, summary);
    if (profile->has_timeline)
        text_write_timeline(layout->out, profile);
    write_rows(layout, profile);
}

static void write_stack(struct layout *layout, guint rank, const struct row *row,
                        const struct row *lock)
{
    const struct histogram *lengths = &row->lengths;
    fprintf(layout->out, "\n  #%-2u %s of this lock: %s in %s (p50 %s, p99 %s, max %s)\n", rank,
            share_format(row->wait_ns, lock->wait_ns, 1).text, duration_format(row->wait_ns).text,
            count_of(lengths->count, "wait", "waits").text,
            duration_format(histogram_percentile(lengths, 50)).text,
            duration_format(histogram_percentile(lengths, 99)).text,
            duration_format(lengths->max_ns).text);
    text_write_stack(layout, STACK_INDENT, row->context.stack, MOST_FRAMES);
    g_autofree char *source = stack_site_source(row->context.stack);
    if (source)
        fprintf(layout->out, "%*sSite: %s, %s\n", STACK_INDENT, "", stack_site(row->context.stack),
                source);
    fputc('\n', layout->out);
    text_write_histogram(layout->out, STACK_INDENT, lengths);
}

/* `stacks` is the ranking of all locks' stacks. Returns whether anything was left out. */
static bool write_lock(struct layout *layout, const struct lock_summary *summary,
                       const GPtrArray *stacks, uint64_t all_ns)
{
    const struct row *lock = &summary->all;
    g_autofree char *heading =
        g_strdup_printf("%s (%s): %s, %s of the time lost", lock->context.lock ?: UNKNOWN_NAME,
                        lock->context.kind ?: "lock", duration_format(lock->wait_ns).text,
                        share_format(lock->wait_ns, all_ns, 1).text);
    fputc('\n', layout->out);
    layout_heading(layout, heading);
    text_write_lock(layout, summary, lock->wait_ns >= all_ns / 100 * LEAST_PERCENT);

    guint shown = 0, left_out = 0;
    uint64_t left_out_ns = 0;
    bool is_cut = false;
    for (guint i = 0; i < stacks->len; i++) {
        const struct row *row = stacks->pdata[i];
        if (!same_lock(&row->context, &lock->context))
            continue;
        if (shown == 0 || (shown < MOST_STACKS && row->wait_ns >= all_ns / 100 * LEAST_PERCENT)) {
            write_stack(layout, ++shown, row, lock);
            is_cut |= row->context.stack && row->context.stack->depth > MOST_FRAMES;
        } else {
            left_out++;
            left_out_ns += row->wait_ns;
        }
    }
    if (left_out)
        fprintf(layout->out, "\n  Not shown: %s, with %s of this lock.\n",
                count_of(left_out, "more stack", "more stacks").text,
                share_format(left_out_ns, lock->wait_ns, 1).text);
    return left_out || is_cut;
}

/* Only if sites lack names: those are the frames that a reader will want to look up. */
static void write_symbols_hint(struct layout *layout, const GPtrArray *stacks, uint64_t all_ns)
{
    uint64_t unnamed_ns = 0;
    for (guint i = 0; i < stacks->len; i++) {
        const struct row *row = stacks->pdata[i];
        if (strstr(stack_site(row->context.stack) ?: "", OFFSET_MARK))
            unnamed_ns += row->wait_ns;
    }
    if (unnamed_ns > all_ns / 100)
        fputs("To name frames that read FILE+0x..., install that file's debug symbols, such as\n"
              "postgresql-VERSION-dbgsym, or add --debug-dir. There is no need to record again.\n",
              layout->out);
}

static void write_locks_and_stacks(FILE *out, const struct profile *profile)
{
    struct layout *layout = &REPORT_LAYOUT(out);
    g_autoptr(Profile) lock_profile = profile_regroup(profile, LOCK_KEYS);
    g_autoptr(Summary) summary = summary_new(profile);
    write_header(layout, profile, summary);
    text_write_findings(layout, profile);
    write_rows(layout, lock_profile);
    text_write_cache_lines(layout, summary);

    g_autoptr(GPtrArray) locks = profile_ranking(lock_profile);
    g_autoptr(GPtrArray) stacks = profile_ranking(profile);
    bool is_abridged = locks->len > MOST_LOCKS;
    for (guint i = 0; i < MIN(locks->len, MOST_LOCKS); i++)
        is_abridged |= write_lock(layout, summary->locks->pdata[i], stacks, profile->wait_ns);
    if (locks->len > MOST_LOCKS)
        fprintf(layout->out, "\nNot shown: the stacks of %s.",
                count_of(locks->len - MOST_LOCKS, "more lock", "more locks").text);
    if (is_abridged)
        fputs("\nTo see every stack in full, add --by lock,stack.", layout->out);
    if (locks->len)
        fputs("\nFor whole lists, add --by lock and one of instance, relation, query, holder and "
              "holder_stack.\n",
              layout->out);
    write_symbols_hint(layout, stacks, profile->wait_ns);
}

const struct format format_text = {
    .id = {"text", ".txt"},
    .default_keys = LOCK_KEYS ",stack",
    .timeline_keys = "lock",
    .diff_keys = "lock,stack",
    .write = write_table,
    .write_default = write_locks_and_stacks,
    .write_diff = text_write_diff,
    .tells_caveats = true,
    .can_repeat = true,
    .needs_details = true,
};
