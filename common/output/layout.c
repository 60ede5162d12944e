#include "common/output/layout.h"

#include <string.h>

#define NARROWEST_PARAGRAPH 10

static void line_clear(void *line)
{
    g_free(((struct line *)line)->text);
}

struct layout layout_for_screen(int width, int label_width)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line));
    g_array_set_clear_func(lines, line_clear);
    return (struct layout){.width = width, .label_width = label_width, .lines = lines};
}

void layout_clear(struct layout *for_screen)
{
    g_array_unref(for_screen->lines);
}

static int letter_width(const char *text)
{
    if ((unsigned char)*text < 0x80)
        return 1;
    gunichar letter = g_utf8_get_char(text);
    return g_unichar_iszerowidth(letter) ? 0 : g_unichar_iswide(letter) ? 2 : 1;
}

int text_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += letter_width(text);
    return width;
}

size_t bytes_that_fit(const char *text, int width)
{
    const char *end = text;
    while (*end && (width -= letter_width(end)) >= 0)
        end = g_utf8_next_char(end);
    return end - text;
}

void layout_line(struct layout *layout, enum style style, const char *text)
{
    struct line line = {g_strchomp(g_strdup(text)), style};
    if (!layout->out) {
        g_array_append_val(layout->lines, line);
        return;
    }
    fputs(line.text, layout->out);
    fputc('\n', layout->out);
    g_free(line.text);
}

/* A line of a stack ends before an arrow, and any other at a space. */
static size_t first_line_bytes(const char *text, int width, bool cuts_words)
{
    size_t fitting = bytes_that_fit(text, width);
    if (!text[fitting])
        return fitting;
    /* An arrow that opens the line stays with its frame. */
    size_t opening = g_str_has_prefix(text, CALLED_BY) ? strlen(CALLED_BY) : strspn(text, " ");
    const char *arrow = g_strrstr_len(text, (gssize)(fitting + strlen(CALLED_BY)), CALLED_BY);
    if (arrow && arrow >= text + opening)
        return arrow - text;
    const char *space = memrchr(text, ' ', fitting + 1);
    if (space && space >= text + opening)
        return space - text;
    return cuts_words ? fitting : opening + strcspn(text + opening, " ");
}

void layout_wrap(struct layout *layout, enum style style, int margin, const char *label,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *paragraph = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *text = paragraph;
    int room = MAX(layout->width - margin, NARROWEST_PARAGRAPH);
    do {
        size_t bytes = first_line_bytes(text, room, !layout->out);
        g_autofree char *line = g_strdup_printf("%-*s%.*s", margin, label, (int)bytes, text);
        layout_line(layout, style, line);
        label = "";
        for (text += bytes; *text == ' ' && !g_str_has_prefix(text, CALLED_BY);)
            text++;
    } while (*text);
}

void layout_field(struct layout *layout, int indent, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *indented = g_strdup_printf("%*s%s", indent, "", label);
    if (*text)
        layout_wrap(layout, STYLE_PLAIN, indent + layout->label_width, indented, "%s", text);
}

char *repeat_mark(const char *unicode, const char *ascii, int times)
{
    GString *marks = g_string_new(NULL);
    for (int i = 0; i < times; i++)
        g_string_append(marks, g_get_charset(NULL) ? unicode : ascii);
    return g_string_free(marks, FALSE);
}

void layout_heading(struct layout *layout, const char *text)
{
    g_autofree char *rule = repeat_mark("─", "-", layout->width - text_width(text) - 1);
    g_autofree char *line = g_strconcat(text, " ", rule, NULL);
    layout_line(layout, STYLE_TITLE, line);
}
