#include "analyzer/formats/text/layout.h"

#include <inttypes.h>
#include <string.h>

#include "common/units.h"

#define GAP 2
#define NARROWEST_FIRST_COLUMN 20
#define WIDEST_COLUMN 60
#define LABEL_COLUMNS 12

static const char *const number_headings[] = {"WAITS", "TOTAL", "SHARE", "P50",
                                              "P99",   "MAX",   "SPIN",  "SLEEP"};
#define NUMBER_COLUMNS G_N_ELEMENTS(number_headings)

/* Names come first and are aligned left; then the numbers, aligned right. */
struct table {
    const struct profile *profile;
    struct grouping names;
    struct grouping underneath;
    int widths[GROUPING_CAPACITY + NUMBER_COLUMNS];
};

int columns_of(const char *text)
{
    int columns = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar letter = g_utf8_get_char(text);
        columns += g_unichar_iszerowidth(letter) ? 0 : g_unichar_iswide(letter) ? 2 : 1;
    }
    return columns;
}

static void repeat(FILE *out, const char *unicode, const char *ascii, int times)
{
    const char *mark = g_get_charset(NULL) ? unicode : ascii;
    for (int i = 0; i < times; i++)
        fputs(mark, out);
}

static GPtrArray *heading_cells(const struct table *table)
{
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < table->names.count; i++)
        g_ptr_array_add(cells, g_ascii_strup(table->names.keys[i]->name, -1));
    for (size_t i = 0; i < NUMBER_COLUMNS; i++)
        g_ptr_array_add(cells, g_strdup(number_headings[i]));
    return cells;
}

static GPtrArray *row_cells(const struct table *table, const struct row *row)
{
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < table->names.count; i++) {
        const struct key *key = table->names.keys[i];
        g_ptr_array_add(cells,
                        key->of(&row->context).bits ? key_text(key, &row->context) : g_strdup("-"));
    }
    g_ptr_array_add(cells, g_strdup(count_format(row->lengths.count).text));
    g_ptr_array_add(cells, g_strdup(duration_format(row->wait_ns).text));
    g_ptr_array_add(cells, g_strdup(share_format(row->wait_ns, table->profile->wait_ns, 1).text));
    g_ptr_array_add(cells, g_strdup(duration_format(histogram_percentile(&row->lengths, 50)).text));
    g_ptr_array_add(cells, g_strdup(duration_format(histogram_percentile(&row->lengths, 99)).text));
    g_ptr_array_add(cells, g_strdup(duration_format(row->lengths.max_ns).text));
    g_ptr_array_add(cells,
                    g_strdup(share_format(row->wait_ns - row->sleep_ns, row->wait_ns, 0).text));
    g_ptr_array_add(cells, g_strdup(share_format(row->sleep_ns, row->wait_ns, 0).text));
    return cells;
}

static void make_room(struct table *table, const GPtrArray *cells)
{
    for (guint i = 0; i < cells->len; i++) {
        int columns = columns_of(cells->pdata[i]);
        table->widths[i] = CLAMP(columns, table->widths[i], WIDEST_COLUMN);
    }
}

/* The first column gives way, if that is enough to fit the page. */
static void fit_page(struct table *table)
{
    int room = PAGE_COLUMNS;
    for (size_t i = 1; i < table->names.count + NUMBER_COLUMNS; i++)
        room -= GAP + table->widths[i];
    if (room >= NARROWEST_FIRST_COLUMN)
        table->widths[0] = MIN(table->widths[0], room);
}

/* A name is never cut: after one that overflows its column, the row goes on in the next line. */
static void write_cells(FILE *out, const struct table *table, const GPtrArray *cells)
{
    int at = 0, column_start = 0;
    for (guint i = 0; i < cells->len; i++) {
        int columns = columns_of(cells->pdata[i]);
        int start = column_start + (i < table->names.count ? 0 : table->widths[i] - columns);
        if (i > 0 && at + GAP > start) {
            fputc('\n', out);
            at = 0;
        }
        fprintf(out, "%*s%s", start - at, "", (const char *)cells->pdata[i]);
        at = start + columns;
        column_start += table->widths[i] + GAP;
    }
    fputc('\n', out);
}

/* The line has reached `margin` already. A word that is wider than the page stays whole. */
static void write_wrapped(FILE *out, int margin, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    int at = margin, spaces = 0;
    for (char **word = words; *word; word++, spaces++) {
        int columns = columns_of(*word);
        if (!**word)
            continue;
        if (at > margin && at + spaces + columns > PAGE_COLUMNS) {
            fprintf(out, "\n%*s", margin, "");
            at = margin;
            spaces = 0;
        }
        fprintf(out, "%*s%s", spaces, "", *word);
        at += spaces + columns;
        spaces = 0;
    }
    fputc('\n', out);
}

void layout_field(FILE *out, int indent, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    write_wrapped(out, fprintf(out, "%*s%-*s", indent, "", LABEL_COLUMNS, label), text);
}

void layout_share(FILE *out, int indent, const char *label, uint64_t part, uint64_t whole,
                  const char *text)
{
    int margin = fprintf(out, "%*s%-*s%6s  ", indent, "", LABEL_COLUMNS, label,
                         share_format(part, whole, 1).text);
    write_wrapped(out, margin, text);
}

/* Several need their keys' names to be told apart. */
static void write_underneath(FILE *out, const struct grouping *keys, const struct context *context)
{
    int indent = keys->count > 1 ? 3 * GAP : 2 * GAP;
    for (size_t i = 0; i < keys->count; i++) {
        const struct key *key = keys->keys[i];
        union value value = key->of(context);
        if (keys->count > 1)
            fprintf(out, "%*s%s:\n", 2 * GAP, "", key->name);
        if (key->type == VALUE_STACK && (value.stack || !key->splits_waits))
            layout_stack(out, indent, value.stack, SIZE_MAX);
        else
            write_wrapped(out, fprintf(out, "%*s", indent, ""), value.bits ? value.name : "-");
    }
}

void layout_table(FILE *out, const struct profile *profile)
{
    struct table table = {.profile = profile};
    for (size_t i = 0; i < profile->grouping.count; i++) {
        const struct key *key = profile->grouping.keys[i];
        bool is_long = key->type == VALUE_STACK || key->type == VALUE_QUERY;
        struct grouping *place = is_long ? &table.underneath : &table.names;
        place->keys[place->count++] = key;
    }

    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    g_autoptr(GPtrArray) headings = heading_cells(&table);
    make_room(&table, headings);
    for (guint i = 0; i < rows->len; i++) {
        g_autoptr(GPtrArray) cells = row_cells(&table, rows->pdata[i]);
        make_room(&table, cells);
    }
    fit_page(&table);

    write_cells(out, &table, headings);
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        g_autoptr(GPtrArray) cells = row_cells(&table, row);
        if (table.underneath.count && i > 0)
            fputc('\n', out);
        write_cells(out, &table, cells);
        write_underneath(out, &table.underneath, &row->context);
    }
}

void layout_stack(FILE *out, int indent, const struct call_stack *stack, size_t most_frames)
{
    if (!stack) {
        fprintf(out, "%*s(no stack was taken)\n", indent, "");
        return;
    }
    fprintf(out, "%*s%s", indent, "", stack->frames[0]);
    int at = indent + columns_of(stack->frames[0]);
    for (size_t i = 1; i < stack->depth && i <= most_frames; i++) {
        struct words rest = words_printf("(%zu more)", stack->depth - i);
        const char *frame = i < most_frames || i + 1 == stack->depth ? stack->frames[i] : rest.text;
        int columns = (int)strlen(CALLED_BY) + columns_of(frame);
        if (at + columns > PAGE_COLUMNS) {
            fprintf(out, "\n%*s", indent, "");
            at = indent;
        }
        fprintf(out, CALLED_BY "%s", frame);
        at += columns;
    }
    fputc('\n', out);
}

/* The edges of bands are round: "20 us", not "20.0 us". */
static struct words edge_format(uint64_t ns)
{
    struct words exact = duration_format(ns);
    char *unit;
    uint64_t number = g_ascii_strtoull(exact.text, &unit, 10);
    return words_printf("%" PRIu64 "%-3s", number, strchr(unit, ' '));
}

/* Anything but zero shows: the rare long wait is the one to notice. */
int layout_bar(FILE *out, uint64_t value, uint64_t largest)
{
    if (value == 0)
        return 0;
    int length = (int)(LAYOUT_BAR_COLUMNS * (double)value / (double)largest + 0.5);
    fputc(' ', out);
    repeat(out, length ? "■" : "·", length ? "#" : ".", MAX(length, 1));
    return 1 + MAX(length, 1);
}

struct chart {
    int indent, count_columns;
    uint64_t most_waits, most_ns, all_ns;
};

static void write_band(FILE *out, const struct chart *chart, const struct band *band)
{
    fprintf(out, "%*s%6s - %6s  %*s", chart->indent, "", edge_format(band->from_ns).text,
            edge_format(band->to_ns).text, chart->count_columns, count_format(band->count).text);
    int bar_columns = layout_bar(out, band->count, chart->most_waits);
    if (band->count)
        fprintf(out, "%*s%7s", 1 + LAYOUT_BAR_COLUMNS - bar_columns, "",
                share_format(band->about_ns, chart->all_ns, 0).text);
    /* Unlike a few waits, a sliver of the time is nothing to notice. */
    layout_bar(out, band->about_ns >= chart->all_ns / 200 ? band->about_ns : 0, chart->most_ns);
    fputc('\n', out);
}

/* Two charts side by side, because most waits are often short while most time is in the long. */
void layout_histogram(FILE *out, int indent, const struct histogram *histogram)
{
    struct chart chart = {.indent = indent};
    for (struct band band = {0}; histogram_next_band(histogram, &band);) {
        chart.most_waits = MAX(chart.most_waits, band.count);
        chart.most_ns = MAX(chart.most_ns, band.about_ns);
        chart.all_ns += band.about_ns;
    }
    chart.count_columns = (int)MAX(strlen(count_format(chart.most_waits).text), strlen("waits"));
    fprintf(out, "%*s%15s  %*s %*s%7s\n", indent, "", "length", chart.count_columns, "waits",
            LAYOUT_BAR_COLUMNS, "", "time");

    uint64_t reached_ns = 0;
    for (struct band band = {0}; histogram_next_band(histogram, &band); reached_ns = band.to_ns) {
        if (reached_ns && reached_ns < band.from_ns)
            write_band(out, &chart, &(struct band){.from_ns = reached_ns, .to_ns = band.from_ns});
        write_band(out, &chart, &band);
    }
}

void layout_heading(FILE *out, const char *text)
{
    int rule = PAGE_COLUMNS - columns_of(text) - 1;
    fprintf(out, "%s%s", text, rule > 0 ? " " : "");
    repeat(out, "─", "-", rule);
    fputc('\n', out);
}
