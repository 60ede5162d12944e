#include "cli/top/page.h"

#include <string.h>

#define GAP 2
#define NARROWEST_NAME 18
#define NARROWEST_PARAGRAPH 10
#define CUT_MARK "~"

static void line_clear(void *line)
{
    g_free(((struct line *)line)->text);
}

struct page page_new(int columns, bool is_screen)
{
    struct page page = {g_array_new(FALSE, FALSE, sizeof(struct line)), columns, is_screen};
    g_array_set_clear_func(page.lines, line_clear);
    return page;
}

void page_clear(struct page *page)
{
    g_array_unref(page->lines);
}

static void take_line(struct page *page, enum style style, char *text)
{
    struct line line = {g_strchomp(text), style};
    g_array_append_val(page->lines, line);
}

void page_add_blank(struct page *page)
{
    take_line(page, STYLE_PLAIN, g_strdup(""));
}

/* In a stack, a line ends before an arrow. Elsewhere it ends at a space, if it has one. */
static size_t first_line_bytes(const char *text, int columns)
{
    size_t fitting = bytes_that_fit(text, columns);
    if (!text[fitting])
        return fitting;
    const char *end = g_strrstr_len(text, (gssize)(fitting + strlen(CALLED_BY)), CALLED_BY)
                          ?: g_strrstr_len(text, (gssize)fitting + 1, " ");
    return end && end > text ? (size_t)(end - text) : fitting;
}

void page_add(struct page *page, enum style style, int indent, const char *label,
              const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    int room = MAX(page->columns - indent, NARROWEST_PARAGRAPH);
    for (const char *rest = text; *rest; rest += strspn(rest, " "), label = "") {
        size_t bytes = first_line_bytes(rest, room);
        take_line(page, style, g_strdup_printf("%-*s%.*s", indent, label, (int)bytes, rest));
        rest += bytes;
    }
}

struct table {
    const struct column *columns;
    size_t count;
    int *widths; /* 0 for a column that is left out */
};

static int least_width(const struct table *table, size_t i)
{
    return table->columns[i].is_number ? table->widths[i] : MIN(table->widths[i], NARROWEST_NAME);
}

static int total_width(const struct table *table, bool at_least)
{
    int total = -GAP;
    for (size_t i = 0; i < table->count; i++)
        if (table->widths[i])
            total += GAP + (at_least ? least_width(table, i) : table->widths[i]);
    return total;
}

static bool drop_column(struct table *table)
{
    int *sparest = NULL, most = 0;
    for (size_t i = 0; i < table->count; i++) {
        if (table->widths[i] && table->columns[i].spare > most) {
            most = table->columns[i].spare;
            sparest = &table->widths[i];
        }
    }
    if (sparest)
        *sparest = 0;
    return sparest;
}

static bool narrow_widest(struct table *table)
{
    int *widest = NULL;
    for (size_t i = 0; i < table->count; i++)
        if (table->widths[i] > least_width(table, i) && (!widest || table->widths[i] > *widest))
            widest = &table->widths[i];
    if (widest)
        --*widest;
    return widest;
}

static char *join_cells(const struct table *table, const char *const cells[])
{
    GString *line = g_string_new(NULL);
    for (size_t i = 0; i < table->count; i++) {
        int width = table->widths[i], padding = width - text_width(cells[i]);
        if (!width)
            continue;
        if (padding < 0) {
            g_autofree char *cut = g_strndup(cells[i], bytes_that_fit(cells[i], width - 1));
            g_string_append_printf(line, "%s%-*s", cut, width - text_width(cut) + GAP, CUT_MARK);
        } else {
            int before = table->columns[i].is_number ? padding : 0;
            g_string_append_printf(line, "%*s%s%*s", before, "", cells[i], padding - before + GAP,
                                   "");
        }
    }
    return g_string_free(line, FALSE);
}

void page_add_table(struct page *page, const struct column *columns, size_t column_count,
                    const GPtrArray *cells)
{
    g_autofree int *widths = g_new(int, column_count);
    g_autofree const char **headings = g_new(const char *, column_count);
    for (size_t i = 0; i < column_count; i++) {
        headings[i] = columns[i].heading;
        widths[i] = text_width(headings[i]);
        for (size_t cell = i; cell < cells->len; cell += column_count) {
            int needed = text_width(cells->pdata[cell]);
            widths[i] = MAX(widths[i], needed);
        }
    }
    struct table table = {columns, column_count, widths};
    while (page->is_screen && total_width(&table, true) > page->columns && drop_column(&table)) {
    }
    while (page->is_screen && total_width(&table, false) > page->columns && narrow_widest(&table)) {
    }
    take_line(page, STYLE_HEADINGS, join_cells(&table, headings));
    for (size_t first = 0; first < cells->len; first += column_count)
        take_line(page, STYLE_PLAIN, join_cells(&table, (const char *const *)&cells->pdata[first]));
}

void page_print(FILE *out, const struct page *page)
{
    for (guint i = 0; i < page->lines->len; i++)
        fprintf(out, "%s\n", g_array_index(page->lines, struct line, i).text);
}
