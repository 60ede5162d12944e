#include "common/output/table.h"

#define GAP 2
#define CUT_MARK "~"
#define NARROWEST_SCREEN_NAME 18

/* For a table that wraps its rows. */
#define NARROWEST_FIRST_COLUMN 20
#define WIDEST_COLUMN 60

void table_add_column(struct table *table, struct column column)
{
    g_assert(table->column_count < MOST_COLUMNS);
    int heading_width = text_width(column.heading ?: "");
    column.heading = g_intern_string(column.heading);
    column.width = MAX(column.width, heading_width);
    table->columns[table->column_count++] = column;
}

void table_add_columns(struct table *table, const struct column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_add_column(table, columns[i]);
}

void table_add(struct table *table, const char *cell)
{
    table->cells = table->cells ?: g_ptr_array_new_full(table->column_count, g_free);
    struct column *column = &table->columns[table->cells->len % table->column_count];
    g_ptr_array_add(table->cells, g_strdup(cell));
    int width = table->has_begun ? 0 : text_width(cell);
    column->width = MAX(column->width, table->wraps_rows ? MIN(width, WIDEST_COLUMN) : width);
}

void table_measure(struct table *table)
{
    g_clear_pointer(&table->cells, g_ptr_array_unref);
}

static int least_width(const struct column *column)
{
    return column->is_number ? column->width : MIN(column->width, NARROWEST_SCREEN_NAME);
}

/* By how much the table is too wide: as it is, or if its names were cut as far as they may be. */
static int excess(const struct table *table, bool if_cut)
{
    int total = -GAP;
    for (const struct column *it = table->columns; it < table->columns + table->column_count; it++)
        if (it->width)
            total += GAP + (if_cut ? least_width(it) : it->width);
    return total - table->layout->width;
}

static bool drop_column(struct table *table)
{
    struct column *sparest = NULL;
    for (struct column *it = table->columns; it < table->columns + table->column_count; it++)
        if (it->width && it->spare > (sparest ? sparest->spare : 0))
            sparest = it;
    if (sparest)
        sparest->width = 0;
    return sparest;
}

static bool narrow_widest(struct table *table)
{
    struct column *widest = NULL;
    for (struct column *it = table->columns; it < table->columns + table->column_count; it++)
        if (it->width > least_width(it) && (!widest || it->width > widest->width))
            widest = it;
    if (widest)
        widest->width--;
    return widest;
}

static void fit(struct table *table)
{
    if (!table->layout->out) {
        while (excess(table, true) > 0 && drop_column(table)) {
        }
        while (excess(table, false) > 0 && narrow_widest(table)) {
        }
    } else if (table->wraps_rows) {
        /* The first column gives way, but only if that is enough to fit. */
        int room = table->columns[0].width - excess(table, false);
        if (room >= NARROWEST_FIRST_COLUMN)
            table->columns[0].width = MIN(table->columns[0].width, room);
    }
}

static void write_row(const struct table *table, enum style style, const char *const cells[])
{
    g_autoptr(GString) line = g_string_sized_new(table->layout->width);
    int reached = 0, column_start = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!column->width)
            continue;
        const char *cell = cells[i] ?: "";
        g_autofree char *cut = NULL;
        if (!table->layout->out && text_width(cell) > column->width)
            cell = cut = g_strdup_printf("%.*s" CUT_MARK,
                                         (int)bytes_that_fit(cell, column->width - 1), cell);
        int width = text_width(cell);
        int start = column_start + (column->is_number ? column->width - width : 0);
        if (reached && reached + GAP > start) {
            layout_line(table->layout, style, line->str);
            g_string_truncate(line, reached = 0);
        }
        for (; reached < start; reached++)
            g_string_append_c(line, ' ');
        g_string_append(line, cell);
        reached += width;
        column_start += column->width + GAP;
    }
    layout_line(table->layout, style, line->str);
}

void table_write(struct table *table)
{
    if (!table->has_begun) {
        table->has_begun = true;
        fit(table);
        const char *headings[MOST_COLUMNS] = {0};
        for (size_t i = 0; i < table->column_count; i++)
            headings[i] = table->columns[i].heading;
        if (headings[0])
            write_row(table, STYLE_HEADINGS, headings);
    }
    for (size_t first = 0; table->cells && first < table->cells->len; first += table->column_count)
        write_row(table, STYLE_PLAIN, (const char *const *)&table->cells->pdata[first]);
    table_measure(table);
}
