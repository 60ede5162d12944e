/* The input of flame graph tools: "other keys;outermost;...;innermost;lock nanoseconds". */
#include <inttypes.h>
#include <string.h>

#include "analyzer/formats/format.h"

#define FOLDED_KEYS "stack,lock"

static void append_frame(GString *line, const char *name)
{
    if (line->len)
        g_string_append_c(line, ';');
    size_t start = line->len;
    g_string_append(line, name ?: UNKNOWN_NAME);
    g_strdelimit(line->str + start, ";", ':');
}

/* flamegraph.pl would take the 70 of a lock "tranche 70" for a second weight. */
static void join_trailing_number(GString *line)
{
    g_string_truncate(line, strlen(g_strchomp(line->str)));
    char *space = strrchr(line->str, ' ');
    if (space && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
}

static void append_stack(GString *line, const struct call_stack *stack)
{
    if (!stack)
        append_frame(line, NULL);
    for (size_t i = stack ? stack->depth : 0; i > 0; i--)
        append_frame(line, stack->frames[i - 1]);
}

char *folded_path(const struct grouping *grouping, const struct context *context)
{
    GString *line = g_string_new(NULL);
    for (size_t i = 0; i < grouping->count; i++) {
        const struct key *key = grouping->keys[i];
        if (strcmp(key->name, "stack") == 0 || strcmp(key->name, "lock") == 0)
            continue;
        g_autofree char *text = key_text(key, context);
        if (key->type == VALUE_STACK)
            append_stack(line, key->of(context).stack);
        else
            append_frame(line, text);
    }
    append_stack(line, context->stack);
    append_frame(line, context->lock);
    join_trailing_number(line);
    return g_string_free(line, FALSE);
}

static void write_folded(FILE *out, const struct profile *profile)
{
    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        g_autofree char *path = folded_path(row->grouping, &row->context);
        fprintf(out, "%s %" PRIu64 "\n", path, row->wait_ns);
    }
}

static void write_diff(FILE *out, const struct diff *diff)
{
    g_autoptr(GArray) changes = diff_changes(diff);
    for (guint i = 0; i < changes->len; i++) {
        const struct difference *change = &g_array_index(changes, struct difference, i);
        g_autofree char *path = folded_path(&diff->profiles[BEFORE]->grouping, change->context);
        fprintf(out, "%s %.0f %.0f\n", path, change->sides[BEFORE].wait_ns,
                change->sides[AFTER].wait_ns);
    }
}

const struct format format_folded = {
    .id = {"folded", NULL},
    .default_keys = FOLDED_KEYS,
    .needed_keys = FOLDED_KEYS,
    .diff_keys = "lock,stack",
    .write = write_folded,
    .write_diff = write_diff,
};
