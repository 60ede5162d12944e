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

void csv_write_keys(FILE *out, const struct grouping *grouping, const struct context *context)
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

static void write_row(FILE *out, const struct row *row)
{
    csv_write_keys(out, row->grouping, &row->context);
    struct measures measures = row_measures(row);
    for (size_t i = 0; i < ROW_MEASURES; i++)
        fprintf(out, "%" PRIu64 "%c", measures.each[i].value, i + 1 < ROW_MEASURES ? ',' : '\n');
}

static void write_csv(FILE *out, const struct profile *profile)
{
    for (size_t i = 0; i < profile->grouping.count; i++)
        fprintf(out, "%s,", profile->grouping.keys[i]->name);
    struct measures heading = row_measures(&(struct row){0});
    for (size_t i = 0; i < ROW_MEASURES; i++)
        fprintf(out, "%s%c", heading.each[i].name, i + 1 < ROW_MEASURES ? ',' : '\n');

    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    for (guint i = 0; i < rows->len; i++)
        write_row(out, rows->pdata[i]);
}

const struct format format_csv = {
    .name = "csv",
    .extension = "csv",
    .default_keys = "lock,kind",
    .write = write_csv,
};
