/* Lines of text, laid out to a width, that can be printed or put on a screen. */
#pragma once

#include "common/output/layout.h"

struct page {
    GArray *lines;
    int columns;
    bool is_screen; /* a table then gives up columns, and cuts names, to fit */
};

struct page page_new(int columns, bool is_screen);
void page_clear(struct page *page);
typedef struct page Page;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Page, page_clear)

/* The label takes up `indent` columns. The text wraps beside it, and has a paragraph to itself. */
void page_add(struct page *page, enum style style, int indent, const char *label,
              const char *format, ...) G_GNUC_PRINTF(5, 6);

void page_add_blank(struct page *page);

struct column {
    const char *heading;
    bool is_number;
    int spare; /* on a narrow screen the highest goes first; 0 never does */
};

/* A line of headings and one for each row. The cells come row after row. */
void page_add_table(struct page *page, const struct column *columns, size_t column_count,
                    const GPtrArray *cells);

void page_print(FILE *out, const struct page *page);
