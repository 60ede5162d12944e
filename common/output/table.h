/*
 * Tables of text. Add the columns, then the cells row after row, and call table_write.
 *
 * A table of any length needs memory for only one row if its rows are added twice: first each is
 * followed by table_measure, and then each by table_write.
 */
#pragma once

#include "common/output/layout.h"

#define MOST_COLUMNS 48

struct column {
    const char *heading; /* a table whose first column has none gets no line of headings */
    bool is_number;      /* and so is aligned right */
    int width;           /* at least; it grows with the cells. A column of width 0 is left out */
    int spare;           /* on a narrow screen, the highest is left out first; 0 never is */
};

struct table {
    struct layout *layout;
    /* Printed columns have no limit unless this is set. A name that is too long for its column
     * is then not cut, but has the rest of its row in the next line. */
    bool wraps_rows;

    struct column columns[MOST_COLUMNS];
    size_t column_count;
    GPtrArray *cells; /* not written yet */
    bool has_begun;   /* the widths are final */
};

void table_add_column(struct table *table, struct column column);
void table_add_columns(struct table *table, const struct column *columns, size_t count);
void table_add(struct table *table, const char *cell);

/* Widens the columns for the rows that were added, and forgets those rows. */
void table_measure(struct table *table);

/* Writes the rows that were added, and forgets them. The first call also writes the headings. */
void table_write(struct table *table);
