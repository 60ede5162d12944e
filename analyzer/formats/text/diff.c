#include <math.h>

#include "analyzer/diff/diff.h"
#include "analyzer/formats/text/layout.h"
#include "common/units.h"

#define MOST_STACKS 5
#define MOST_FRAMES 32
#define LEAST_SHARE 0.01 /* of the larger total, for a stack to be shown */
#define INDENT 4
#define COLUMNS "%9s %7s %8s %8s  %8s %8s  %7s %7s  %s\n"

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

static void write_header(FILE *out, const struct diff *diff)
{
    for (enum side side = 0; side < SIDES; side++) {
        const struct profile *profile = diff->profiles[side];
        const struct overview *overview = &profile->overview;
        layout_field(out, 0, side == BEFORE ? "Before" : "After",
                     "%s: %s in %s, PostgreSQL %s on %s", diff->traces[side],
                     count_of(profile->waits, "wait", "waits").text,
                     duration_format(overview->duration_ns).text,
                     overview->server_version ?: UNKNOWN_NAME, overview->host ?: UNKNOWN_NAME);
    }
    struct difference total = diff_total(diff);
    layout_field(out, 0, "Time lost",
                 "%s a second (%s): on average, %.2f processes were waiting before and %.2f after",
                 growth_words(&total).text, ratio_words(&total).text,
                 total.sides[BEFORE].wait_ns / NS_PER_S, total.sides[AFTER].wait_ns / NS_PER_S);
    g_auto(GStrv) caveats = diff_caveats(diff);
    for (char **caveat = caveats; *caveat; caveat++)
        layout_field(out, 0, "Note", "%s", *caveat);
    fputc('\n', out);
}

/* Names come last, as they can be of any length. Stacks go underneath. */
static void write_change(FILE *out, const struct grouping *keys, const struct difference *change,
                         size_t most_frames)
{
    const struct rates *before = &change->sides[BEFORE], *after = &change->sides[AFTER];
    g_autofree char *label = grouping_label(keys, change->context);
    fprintf(out, COLUMNS, growth_words(change).text, ratio_words(change).text,
            time_words(before->wait_ns).text, time_words(after->wait_ns).text,
            rate_words(before->waits).text, rate_words(after->waits).text,
            time_words((double)before->p99_ns).text, time_words((double)after->p99_ns).text, label);
    for (size_t i = 0; i < keys->count; i++)
        if (keys->keys[i]->type == VALUE_STACK)
            layout_stack(out, INDENT, keys->keys[i]->of(change->context).stack, most_frames);
}

static void write_table(FILE *out, const struct diff *diff)
{
    g_autoptr(GArray) changes = diff_changes(diff);
    if (!changes->len) {
        fputs("No waits to compare.\n", out);
        return;
    }
    fprintf(out, "%35s  %17s  %15s\n", "time lost per second", "waits per second", "p99");
    fprintf(out, COLUMNS, "CHANGE", "", "BEFORE", "AFTER", "BEFORE", "AFTER", "BEFORE", "AFTER",
            "OF");
    for (guint i = 0; i < changes->len; i++)
        write_change(out, &diff->profiles[BEFORE]->grouping,
                     &g_array_index(changes, struct difference, i), SIZE_MAX);
}

static void write_stacks(FILE *out, const struct diff *diff, const GArray *changes, bool grew)
{
    struct difference total = diff_total(diff);
    double least_ns = LEAST_SHARE * MAX(total.sides[BEFORE].wait_ns, total.sides[AFTER].wait_ns);
    for (guint i = 0, shown = 0; i < changes->len && shown < MOST_STACKS; i++) {
        const struct difference *change = &g_array_index(changes, struct difference, i);
        if ((grew ? change_growth(change) : -change_growth(change)) <= least_ns)
            continue;
        fputc('\n', out);
        if (!shown++)
            layout_heading(out, grew ? "Stacks that grew most" : "Stacks that shrank most");
        write_change(out, &diff->profiles[BEFORE]->grouping, change, MOST_FRAMES);
    }
}

void diff_write_text(FILE *out, const struct diff *diff)
{
    write_header(out, diff);
    if (!diff->has_default_keys) {
        write_table(out, diff);
        return;
    }
    g_autoptr(Profile) before = profile_regroup_by(diff->profiles[BEFORE], "lock");
    g_autoptr(Profile) after = profile_regroup_by(diff->profiles[AFTER], "lock");
    write_table(out, &(struct diff){.profiles = {before, after}});
    g_autoptr(GArray) changes = diff_changes(diff);
    write_stacks(out, diff, changes, true);
    write_stacks(out, diff, changes, false);
    if (changes->len)
        fputs("\nTo see every stack, add --by lock,stack.\n", out);
}
