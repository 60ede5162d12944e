#include "analyzer/formats/text/timeline.h"

#include "analyzer/filter/filter.h"
#include "analyzer/formats/text/layout.h"
#include "common/units.h"

#define MOST_LINES 40
#define MOST_MARKS_PER_LINE 4
#define MARK_INDENT 23

struct line {
    uint64_t from_ns, to_ns, recorded_ns, wait_ns, heaviest_ns;
    const struct row *heaviest;
};

/* In thousandths of a process. */
static uint64_t waiting_in(const struct line *line)
{
    return share_of(1000, line->wait_ns, MAX(line->recorded_ns, 1));
}

static bool is_in(const struct line *line, uint64_t ns, const struct profile *profile)
{
    return ns >= line->from_ns && (ns < line->to_ns || line->to_ns == profile->overview.span_ns);
}

static bool has_checkpoint(const struct line *line, const GArray *checkpoints)
{
    for (guint i = 0; i < checkpoints->len; i++) {
        const struct checkpoint_mark *mark = &g_array_index(checkpoints, struct checkpoint_mark, i);
        if (mark->from_ns < line->to_ns && mark->to_ns >= line->from_ns)
            return true;
    }
    return false;
}

static void write_strategies(FILE *out, const struct line *line, const struct profile *profile)
{
    guint count = 0;
    for (guint i = 0; i < profile->strategy_marks->len; i++) {
        const struct strategy_mark *mark =
            &g_array_index(profile->strategy_marks, struct strategy_mark, i);
        if (mark->after_ns && is_in(line, mark->after_ns, profile) &&
            ++count <= MOST_MARKS_PER_LINE)
            fprintf(out, "%*s^ %s for %s%s\n", MARK_INDENT, "", mark->strategy,
                    mark->lock ?: mark->kind, mark->lock ? "" : "s");
    }
    if (count > MOST_MARKS_PER_LINE)
        fprintf(out, "%*s^ and %u more\n", MARK_INDENT, "", count - MOST_MARKS_PER_LINE);
}

static void write_line(FILE *out, const struct line *line, uint64_t most_waiting,
                       const struct profile *profile)
{
    const struct overview *overview = &profile->overview;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(
        (gint64)((overview->unix_time_ns + line->from_ns) / NS_PER_S));
    bool is_gap = !line->recorded_ns && line->to_ns > line->from_ns;
    g_autofree char *clock = g_date_time_format(time, "%T");
    fprintf(out, "%9.3f s  %s %c %8s",
            (double)(filter_range(overview->filter).since_ns + line->from_ns) / NS_PER_S, clock,
            has_checkpoint(line, profile->checkpoints) ? 'C' : ' ',
            is_gap ? "-" : words_printf("%.3f", (double)waiting_in(line) / 1000).text);
    if (is_gap) {
        fputs(" not recorded", out);
    } else if (line->heaviest) {
        int columns = layout_bar(out, MAX(waiting_in(line), 1), most_waiting);
        g_autofree char *name = grouping_label(&profile->grouping, &line->heaviest->context);
        fprintf(out, "%*s%5s %s", 1 + LAYOUT_BAR_COLUMNS - columns, "",
                share_format(line->heaviest_ns, line->wait_ns, 0).text, name);
    }
    fputc('\n', out);
    write_strategies(out, line, profile);
}

void text_write_timeline(FILE *out, const struct profile *profile)
{
    uint64_t span_ns = profile->overview.span_ns, most_waiting = 1000;
    struct buckets buckets = timeline_buckets(span_ns, MOST_LINES);
    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    struct line lines[MOST_LINES];
    for (size_t i = 0; i < buckets.count; i++) {
        struct line *line = &lines[i];
        *line = (struct line){.from_ns = i * buckets.width_ns,
                              .to_ns = MIN((i + 1) * buckets.width_ns, span_ns)};
        line->recorded_ns = overview_recorded_ns(&profile->overview, line->from_ns, line->to_ns);
        for (guint place = 0; place < rows->len; place++) {
            const struct row *row = rows->pdata[place];
            uint64_t ns = timeline_at(row->timeline, buckets, i);
            line->wait_ns += ns;
            if (ns > line->heaviest_ns) {
                line->heaviest_ns = ns;
                line->heaviest = row;
            }
        }
        most_waiting = MAX(most_waiting, line->recorded_ns ? waiting_in(line) : 0);
    }
    fprintf(out, "%11s  %-10s %8s %*s %s\n", "FROM", "CLOCK", "WAITING", LAYOUT_BAR_COLUMNS, "",
            "MOSTLY");
    for (size_t i = 0; i < buckets.count; i++)
        write_line(out, &lines[i], most_waiting, profile);
    fprintf(out, "\nWAITING is the mean number of waiting processes.%s\n\n",
            profile->checkpoints->len ? " C marks a checkpoint." : "");
}
