/* Bar charts in text: the lengths of waits, and waiting over time. */
#include <inttypes.h>

#include "analyzer/filter/filter.h"
#include "analyzer/formats/format.h"
#include "analyzer/formats/text/text.h"

#define BAR_WIDTH 25
#define MOST_PERIODS 40
#define MOST_MARKS_PER_PERIOD 4
#define MARK_INDENT 23

/* The edges of bands are round: "20 us", not "20.0 us". */
static struct words edge_format(uint64_t ns)
{
    struct words exact = duration_format(ns);
    char *unit;
    uint64_t number = g_ascii_strtoull(exact.text, &unit, 10);
    return words_printf("%" PRIu64 "%-3s", number, strchr(unit, ' '));
}

/* A space and a bar; returns their width. Any value but 0 shows, as a rare long wait matters. */
static int write_bar(FILE *out, uint64_t value, uint64_t largest)
{
    if (value == 0)
        return 0;
    int length = (int)(BAR_WIDTH * (double)value / (double)largest + 0.5);
    g_autofree char *bar = length ? repeat_mark("■", "#", length) : repeat_mark("·", ".", 1);
    fprintf(out, " %s", bar);
    return 1 + MAX(length, 1);
}

struct chart {
    int indent, count_width;
    uint64_t most_waits, most_ns, all_ns;
};

static void write_band(FILE *out, const struct chart *chart, const struct band *band)
{
    fprintf(out, "%*s%6s - %6s  %*s", chart->indent, "", edge_format(band->from_ns).text,
            edge_format(band->to_ns).text, chart->count_width, count_format(band->count).text);
    int bar_width = write_bar(out, band->count, chart->most_waits);
    if (band->count)
        fprintf(out, "%*s%7s", 1 + BAR_WIDTH - bar_width, "",
                share_format(band->about_ns, chart->all_ns, 0).text);
    /* A share of the time that reads 0% gets no bar. */
    write_bar(out, band->about_ns >= chart->all_ns / 200 ? band->about_ns : 0, chart->most_ns);
    fputc('\n', out);
}

/* Two charts side by side, because most waits are often short while most time is in the long. */
void text_write_histogram(FILE *out, int indent, const struct histogram *histogram)
{
    struct chart chart = {.indent = indent};
    for (struct band band = {0}; histogram_next_band(histogram, &band);) {
        chart.most_waits = MAX(chart.most_waits, band.count);
        chart.most_ns = MAX(chart.most_ns, band.about_ns);
        chart.all_ns += band.about_ns;
    }
    chart.count_width = (int)MAX(strlen(count_format(chart.most_waits).text), strlen("waits"));
    fprintf(out, "%*s%15s  %*s %*s%7s\n", indent, "", "length", chart.count_width, "waits",
            BAR_WIDTH, "", "time");

    uint64_t reached_ns = 0;
    for (struct band band = {0}; histogram_next_band(histogram, &band); reached_ns = band.to_ns) {
        if (reached_ns && reached_ns < band.from_ns)
            write_band(out, &chart, &(struct band){.from_ns = reached_ns, .to_ns = band.from_ns});
        write_band(out, &chart, &band);
    }
}

struct period {
    uint64_t from_ns, to_ns, recorded_ns, wait_ns, heaviest_ns;
    const struct row *heaviest;
};

/* The mean number of waiting processes, in thousandths. */
static uint64_t waiting_in(const struct period *period)
{
    return share_of(1000, period->wait_ns, MAX(period->recorded_ns, 1));
}

static bool is_in(const struct period *period, uint64_t ns, const struct profile *profile)
{
    return ns >= period->from_ns &&
           (ns < period->to_ns || period->to_ns == profile->overview.span_ns);
}

static bool has_checkpoint(const struct period *period, const GArray *checkpoints)
{
    for (guint i = 0; i < checkpoints->len; i++) {
        const struct checkpoint_mark *mark = &g_array_index(checkpoints, struct checkpoint_mark, i);
        if (mark->from_ns < period->to_ns && mark->to_ns >= period->from_ns)
            return true;
    }
    return false;
}

static void write_strategies(FILE *out, const struct period *period, const struct profile *profile)
{
    guint count = 0;
    for (guint i = 0; i < profile->strategy_marks->len; i++) {
        const struct strategy_mark *mark =
            &g_array_index(profile->strategy_marks, struct strategy_mark, i);
        if (mark->after_ns && is_in(period, mark->after_ns, profile) &&
            ++count <= MOST_MARKS_PER_PERIOD)
            fprintf(out, "%*s^ %s\n", MARK_INDENT, "", strategy_mark_text(mark));
    }
    if (count > MOST_MARKS_PER_PERIOD)
        fprintf(out, "%*s^ and %u more\n", MARK_INDENT, "", count - MOST_MARKS_PER_PERIOD);
}

static void write_period(FILE *out, const struct period *period, uint64_t most_waiting,
                         const struct profile *profile)
{
    const struct overview *overview = &profile->overview;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(
        (gint64)((overview->unix_time_ns + period->from_ns) / NS_PER_S));
    bool is_gap = !period->recorded_ns && period->to_ns > period->from_ns;
    g_autofree char *clock = g_date_time_format(time, "%T");
    fprintf(out, "%9.3f s  %s %c %8s",
            (double)(filter_range(overview->filter).since_ns + period->from_ns) / NS_PER_S, clock,
            has_checkpoint(period, profile->checkpoints) ? 'C' : ' ',
            is_gap ? "-" : words_printf("%.3f", (double)waiting_in(period) / 1000).text);
    if (is_gap) {
        fputs(" not recorded", out);
    } else if (period->heaviest) {
        int width = write_bar(out, MAX(waiting_in(period), 1), most_waiting);
        g_autofree char *name = grouping_label(&profile->grouping, &period->heaviest->context);
        fprintf(out, "%*s%5s %s", 1 + BAR_WIDTH - width, "",
                share_format(period->heaviest_ns, period->wait_ns, 0).text, name);
    }
    fputc('\n', out);
    write_strategies(out, period, profile);
}

void text_write_timeline(FILE *out, const struct profile *profile)
{
    uint64_t span_ns = profile->overview.span_ns, most_waiting = 1000;
    struct buckets buckets = timeline_buckets(span_ns, MOST_PERIODS);
    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    struct period periods[MOST_PERIODS];
    for (size_t i = 0; i < buckets.count; i++) {
        struct period *period = &periods[i];
        *period = (struct period){.from_ns = i * buckets.width_ns,
                                  .to_ns = MIN((i + 1) * buckets.width_ns, span_ns)};
        period->recorded_ns =
            overview_recorded_ns(&profile->overview, period->from_ns, period->to_ns);
        for (guint place = 0; place < rows->len; place++) {
            const struct row *row = rows->pdata[place];
            uint64_t ns = timeline_at(row->timeline, buckets, i);
            period->wait_ns += ns;
            if (ns > period->heaviest_ns) {
                period->heaviest_ns = ns;
                period->heaviest = row;
            }
        }
        most_waiting = MAX(most_waiting, period->recorded_ns ? waiting_in(period) : 0);
    }
    fprintf(out, "%11s  %-10s %8s %*s %s\n", "FROM", "CLOCK", "WAITING", BAR_WIDTH, "", "MOSTLY");
    for (size_t i = 0; i < buckets.count; i++)
        write_period(out, &periods[i], most_waiting, profile);
    fprintf(out, "\nWAITING is the mean number of waiting processes.%s\n\n",
            profile->checkpoints->len ? " C marks a checkpoint." : "");
}
