/* A profile's rows as a table, and call stacks. */
#include "analyzer/formats/text/text.h"
#include "common/output/table.h"

#define INDENT 4
#define INDENT_BELOW_NAME 6

static const char *const number_headings[] = {"WAITS", "TOTAL", "SHARE", "P50",
                                              "P99",   "MAX",   "SPIN",  "SLEEP"};
G_STATIC_ASSERT(GROUPING_CAPACITY + G_N_ELEMENTS(number_headings) <= MOST_COLUMNS);

void text_write_stack(struct layout *layout, int indent, const struct call_stack *stack,
                      size_t most_frames)
{
    g_autoptr(GString) text = g_string_new(stack ? stack->frames[0] : "(no stack was taken)");
    for (size_t i = 1; stack && i < stack->depth && i <= most_frames; i++) {
        g_string_append(text, CALLED_BY);
        if (i < most_frames || i + 1 == stack->depth)
            g_string_append(text, stack->frames[i]);
        else
            g_string_append_printf(text, "(%zu more)", stack->depth - i);
    }
    layout_wrap(layout, STYLE_PLAIN, indent, "", "%s", text->str);
}

static void add_row(struct table *table, const struct grouping *keys, const struct row *row,
                    uint64_t all_ns)
{
    for (size_t i = 0; i < keys->count; i++) {
        const struct key *key = keys->keys[i];
        g_autofree char *text = key->of(&row->context).bits ? key_text(key, &row->context) : NULL;
        table_add(table, text ?: "-");
    }
    table_add(table, count_format(row->lengths.count).text);
    table_add(table, duration_format(row->wait_ns).text);
    table_add(table, share_format(row->wait_ns, all_ns, 1).text);
    table_add(table, duration_format(histogram_percentile(&row->lengths, 50)).text);
    table_add(table, duration_format(histogram_percentile(&row->lengths, 99)).text);
    table_add(table, duration_format(row->lengths.max_ns).text);
    table_add(table, share_format(row->wait_ns - row->sleep_ns, row->wait_ns, 0).text);
    table_add(table, share_format(row->sleep_ns, row->wait_ns, 0).text);
}

/* If there are several keys, each value comes below its key's name. */
static void write_underneath(struct layout *layout, const struct grouping *keys,
                             const struct context *context)
{
    int indent = keys->count > 1 ? INDENT_BELOW_NAME : INDENT;
    for (size_t i = 0; i < keys->count; i++) {
        const struct key *key = keys->keys[i];
        union value value = key->of(context);
        if (keys->count > 1)
            fprintf(layout->out, "%*s%s:\n", INDENT, "", key->name);
        if (key->type == VALUE_STACK && (value.stack || !key->splits_waits))
            text_write_stack(layout, indent, value.stack, SIZE_MAX);
        else
            layout_wrap(layout, STYLE_PLAIN, indent, "", "%s", value.bits ? value.name : "-");
    }
}

void text_write_rows(struct layout *layout, const struct profile *profile)
{
    struct table table = {.layout = layout, .wraps_rows = true};
    struct grouping in_columns = {0}, underneath = {0};
    for (size_t i = 0; i < profile->grouping.count; i++) {
        const struct key *key = profile->grouping.keys[i];
        if (key->type == VALUE_STACK || key->type == VALUE_QUERY) {
            underneath.keys[underneath.count++] = key;
            continue;
        }
        in_columns.keys[in_columns.count++] = key;
        g_autofree char *heading = g_ascii_strup(key->name, -1);
        table_add_column(&table, (struct column){.heading = heading});
    }
    for (size_t i = 0; i < G_N_ELEMENTS(number_headings); i++)
        table_add_column(&table, (struct column){number_headings[i], .is_number = true});

    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    for (guint i = 0; i < rows->len; i++) {
        add_row(&table, &in_columns, rows->pdata[i], profile->wait_ns);
        table_measure(&table);
    }
    table_write(&table);
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        if (underneath.count && i > 0)
            fputc('\n', layout->out);
        add_row(&table, &in_columns, row, profile->wait_ns);
        table_write(&table);
        write_underneath(layout, &underneath, &row->context);
    }
}
