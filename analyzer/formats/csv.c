#include <inttypes.h>
#include <string.h>

#include "analyzer/formats/format.h"

void csv_write_cell(FILE *out, const char *text)
{
    g_autoptr(GString) cell = g_string_new(text);
    /* A spreadsheet would run such a cell as a formula. */
    if (strspn(text + strspn(text, " "), "=+-@"))
        g_string_prepend_c(cell, '\'');
    g_string_replace(cell, "\"", "\"\"", 0);
    /* In many locales a spreadsheet splits at semicolons. */
    const char *quote = strpbrk(text, "\",;") ? "\"" : "";
    fprintf(out, "%s%s%s", quote, cell->str, quote);
}

/* A cell and a comma for each key. */
static void write_keys(FILE *out, const struct grouping *grouping, const struct context *context)
{
    for (size_t i = 0; i < grouping->count; i++) {
        const struct key *key = grouping->keys[i];
        g_autofree char *text = key_text(key, context);
        const char *cell = key->of(context).bits ? text : "";
        if (key_is_numeric(key))
            fputs(cell, out);
        else
            csv_write_cell(out, cell);
        fputc(',', out);
    }
}

static void write_key_names(FILE *out, const struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->count; i++)
        fprintf(out, "%s,", grouping->keys[i]->name);
}

static void write_csv(FILE *out, const struct profile *profile)
{
    write_key_names(out, &profile->grouping);
    struct measures measures = row_measures(&(struct row){0});
    for (size_t i = 0; i < ROW_MEASURES; i++)
        fprintf(out, "%s%c", measures.each[i].name, i + 1 < ROW_MEASURES ? ',' : '\n');
    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    for (guint place = 0; place < rows->len; place++) {
        const struct row *row = rows->pdata[place];
        write_keys(out, row->grouping, &row->context);
        measures = row_measures(row);
        for (size_t i = 0; i < ROW_MEASURES; i++)
            fprintf(out, "%" PRIu64 "%c", measures.each[i].value,
                    i + 1 < ROW_MEASURES ? ',' : '\n');
    }
}

static void write_diff(FILE *out, const struct diff *diff)
{
    const struct grouping *keys = &diff->profiles[BEFORE]->grouping;
    write_key_names(out, keys);
    struct change_measures measures = change_measures(&(struct difference){0});
    for (size_t i = 0; i < CHANGE_MEASURES; i++)
        fprintf(out, "%s%c", measures.each[i].name, i + 1 < CHANGE_MEASURES ? ',' : '\n');
    g_autoptr(GArray) changes = diff_changes(diff);
    for (guint place = 0; place < changes->len; place++) {
        const struct difference *change = &g_array_index(changes, struct difference, place);
        write_keys(out, keys, change->context);
        measures = change_measures(change);
        for (size_t i = 0; i < CHANGE_MEASURES; i++)
            fprintf(out, "%.12g%c", measures.each[i].value, i + 1 < CHANGE_MEASURES ? ',' : '\n');
    }
}

const struct format format_csv = {
    .id = {"csv", NULL},
    .default_keys = "lock,kind",
    .diff_keys = "lock,kind",
    .write = write_csv,
    .write_diff = write_diff,
};
