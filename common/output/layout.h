/* Lines of text, laid out to a width: printed at once, or kept for a full screen. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#define DEFAULT_WIDTH 100

/* What stands between a frame and its caller wherever a stack is written innermost first. */
#define CALLED_BY " <- "

/* Only a screen shows styles. */
enum style { STYLE_PLAIN, STYLE_TITLE, STYLE_HEADINGS, STYLE_WARNING, STYLE_ALARM, STYLES };

struct line {
    char *text;
    enum style style;
};

/* Printed text is never cut, even if it is too wide. On a screen, everything has to fit. */
struct layout {
    FILE *out;       /* NULL for a screen */
    int width;       /* in a terminal's columns, as all widths */
    int label_width; /* see layout_field */
    GArray *lines;   /* of struct line; only for a screen */
};

struct layout layout_for_screen(int width, int label_width);
void layout_clear(struct layout *for_screen);
typedef struct layout ScreenLayout;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScreenLayout, layout_clear)

/* How wide a terminal shows the text. */
int text_width(const char *text);

/* How many bytes of the text fit into that width. */
size_t bytes_that_fit(const char *text, int width);

/* One line as it is, but for spaces at its end. */
void layout_line(struct layout *layout, enum style style, const char *text);

/* A paragraph that is wrapped to the right of `margin`. The label is left of its first line. */
void layout_wrap(struct layout *layout, enum style style, int margin, const char *label,
                 const char *format, ...) G_GNUC_PRINTF(5, 6);

/* The same, with a margin of indent + label_width. If the text is empty, so is the field. */
void layout_field(struct layout *layout, int indent, const char *label, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The text, and a rule up to the full width. */
void layout_heading(struct layout *layout, const char *text);

/* A mark, so many times: the first if the locale is UTF-8, or else the second. */
char *repeat_mark(const char *unicode, const char *ascii, int times);
