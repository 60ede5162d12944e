#include <math.h>

#include "analyzer/formats/text/text.h"
#include "common/output/table.h"

#define MOST_STACKS 5
#define MOST_FRAMES 32
#define LEAST_SHARE 0.01 /* of the larger total, for a stack to be shown */
#define INDENT 4

/* Wide enough for the usual values, so that all tables of a diff line up. */
static const struct column columns[] = {
    {"CHANGE", true, 9, 0}, {"", true, 6, 0},       {"BEFORE", true, 7, 0},
    {"AFTER", true, 7, 0},  {"BEFORE", true, 8, 0}, {"AFTER", true, 7, 0},
    {"BEFORE", true, 7, 0}, {"AFTER", true, 7, 0},  {"OF", false, 0, 0},
};

static struct words time_words(double ns)
{
    return words_printf("%s", ns ? duration_format((uint64_t)MIN(round(ns), 0x1p63)).text : "-");
}

static struct words growth_words(const struct difference *change)
{
    double ns = change_growth(change);
    return ns ? words_printf("%c%s", ns > 0 ? '+' : '-', time_words(fabs(ns)).text)
              : words_printf("0");
}

static struct words ratio_words(const struct difference *change)
{
    double before = change->sides[BEFORE].wait_ns, after = change->sides[AFTER].wait_ns;
    if (!before || !after)
        return words_printf("%s", after ? "new" : before ? "gone" : "same");
    double ratio = after / before;
    return ratio < 10 ? words_printf("%+.0f%%", 100 * (ratio - 1))
                      : words_printf("%s%.0fx", ratio > 9999 ? ">" : "", MIN(ratio, 9999));
}

static struct words rate_words(double waits)
{
    return waits >= 100 ? count_format((uint64_t)MIN(round(waits), 0x1p63))
           : waits      ? words_printf("%.*f", waits < 1 ? 3 : 1, waits)
                        : words_printf("-");
}

static void write_header(struct layout *layout, const struct diff *diff)
{
    for (enum side side = 0; side < SIDES; side++) {
        const struct profile *profile = diff->profiles[side];
        const struct overview *overview = &profile->overview;
        layout_field(layout, 0, side == BEFORE ? "Before" : "After",
                     "%s: %s in %s, PostgreSQL %s on %s", diff->traces[side],
                     count_of(profile->waits, "wait", "waits").text,
                     duration_format(overview->duration_ns).text,
                     overview->server_version ?: UNKNOWN_NAME, overview->host ?: UNKNOWN_NAME);
    }
    struct difference total = diff_total(diff);
    layout_field(layout, 0, "Time lost",
                 "%s a second (%s): on average, %.2f processes were waiting before and %.2f after",
                 growth_words(&total).text, ratio_words(&total).text,
                 total.sides[BEFORE].wait_ns / NS_PER_S, total.sides[AFTER].wait_ns / NS_PER_S);
    g_auto(GStrv) caveats = diff_caveats(diff);
    for (char **caveat = caveats; *caveat; caveat++)
        layout_field(layout, 0, "Note", "%s", *caveat);
    fputc('\n', layout->out);
}

/* Names come last, as they can be of any length. */
static void add_change(struct table *table, const struct grouping *keys,
                       const struct difference *change)
{
    table_add(table, growth_words(change).text);
    table_add(table, ratio_words(change).text);
    for (enum side side = 0; side < SIDES; side++)
        table_add(table, time_words(change->sides[side].wait_ns).text);
    for (enum side side = 0; side < SIDES; side++)
        table_add(table, rate_words(change->sides[side].waits).text);
    for (enum side side = 0; side < SIDES; side++)
        table_add(table, time_words((double)change->sides[side].p99_ns).text);
    g_autofree char *label = grouping_label(keys, change->context);
    table_add(table, label);
}

/* A row, and its stacks underneath. */
static void write_change(struct table *table, const struct grouping *keys,
                         const struct difference *change, size_t most_frames)
{
    add_change(table, keys, change);
    table_write(table);
    for (size_t i = 0; i < keys->count; i++)
        if (keys->keys[i]->type == VALUE_STACK)
            text_write_stack(table->layout, INDENT, keys->keys[i]->of(change->context).stack,
                             most_frames);
}

static void write_table(struct layout *layout, const struct diff *diff)
{
    g_autoptr(GArray) changes = diff_changes(diff);
    if (!changes->len) {
        fputs("No waits to compare.\n", layout->out);
        return;
    }
    const struct grouping *keys = &diff->profiles[BEFORE]->grouping;
    struct table table = {.layout = layout};
    table_add_columns(&table, columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < changes->len; i++) {
        add_change(&table, keys, &g_array_index(changes, struct difference, i));
        table_measure(&table);
    }
    fprintf(layout->out, "%35s  %17s  %16s\n", "time lost per second", "waits per second", "p99");
    for (guint i = 0; i < changes->len; i++)
        write_change(&table, keys, &g_array_index(changes, struct difference, i), SIZE_MAX);
}

static void write_stacks(struct layout *layout, const struct diff *diff, const GArray *changes,
                         bool grew)
{
    struct difference total = diff_total(diff);
    double least_ns = LEAST_SHARE * MAX(total.sides[BEFORE].wait_ns, total.sides[AFTER].wait_ns);
    for (guint i = 0, shown = 0; i < changes->len && shown < MOST_STACKS; i++) {
        const struct difference *change = &g_array_index(changes, struct difference, i);
        if ((grew ? change_growth(change) : -change_growth(change)) <= least_ns)
            continue;
        fputc('\n', layout->out);
        if (!shown++)
            layout_heading(layout, grew ? "Stacks that grew most" : "Stacks that shrank most");
        struct table table = {.layout = layout};
        table_add_columns(&table, columns, G_N_ELEMENTS(columns));
        table.columns[0].heading = NULL;
        write_change(&table, &diff->profiles[BEFORE]->grouping, change, MOST_FRAMES);
    }
}

void text_write_diff(FILE *out, const struct diff *diff)
{
    struct layout *layout = &REPORT_LAYOUT(out);
    write_header(layout, diff);
    if (!diff->has_default_keys) {
        write_table(layout, diff);
        return;
    }
    g_autoptr(Profile) before = profile_regroup(diff->profiles[BEFORE], "lock");
    g_autoptr(Profile) after = profile_regroup(diff->profiles[AFTER], "lock");
    write_table(layout, &(struct diff){.profiles = {before, after}});
    g_autoptr(GArray) changes = diff_changes(diff);
    write_stacks(layout, diff, changes, true);
    write_stacks(layout, diff, changes, false);
    if (changes->len)
        fputs("\nTo see every stack, add --by lock,stack.\n", layout->out);
}
