/* Names that stay the same from one build of PostgreSQL to another. */
#include <string.h>

#include "analyzer/diff/diff.h"

#define NO_SYMBOL "+?"

/* "postgres+0x1a" becomes "postgres+?". */
static const char *portable_frame(const char *frame)
{
    const char *offset = g_strrstr(frame, OFFSET_MARK);
    if (!offset)
        return frame;
    g_autofree char *name = g_strdup_printf("%.*s" NO_SYMBOL, (int)(offset - frame), frame);
    return name_intern(name);
}

/* Builds inline differently, so adjacent frames without symbols count as one. */
static const struct call_stack *portable_stack(const struct call_stack *stack)
{
    if (!stack)
        return NULL;
    g_autofree const char **frames = g_new(const char *, stack->depth);
    size_t depth = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        const char *frame = portable_frame(stack->frames[i]);
        bool was_renamed = frame != stack->frames[i] || (i && frame != stack->frames[i - 1]);
        if (depth < 2 || frame != frames[depth - 1] || !was_renamed)
            frames[depth++] = frame;
        /* The callers of PostgresMain and its like only fork, and differ between versions. */
        if (i > 0 && g_str_has_suffix(frame, "Main"))
            break;
    }
    return stack_intern(frames, NULL, depth);
}

/* "XLogWrite (xlog.c:2342)" becomes "XLogWrite (xlog.c)". */
static const char *portable_lock(const struct context *context)
{
    const char *colon = context->lock ? strrchr(context->lock, ':') : NULL;
    if (!colon || !context_kind(context)->spins)
        return context->lock;
    g_autofree char *name = g_strdup_printf("%.*s)", (int)(colon - context->lock), context->lock);
    return name_intern(name);
}

static const struct call_stack *remembered_stack(GHashTable *known, const struct call_stack *stack)
{
    if (!g_hash_table_contains(known, stack))
        g_hash_table_insert(known, (void *)stack, (void *)portable_stack(stack));
    return g_hash_table_lookup(known, stack);
}

struct profile *profile_portable(const struct profile *profile)
{
    struct profile *portable = profile_new(&profile->grouping);
    portable->overview = profile->overview;
    portable->waits = profile->waits;
    portable->wait_ns = profile->wait_ns;
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        struct context context = row->context;
        context.lock = portable_lock(&context);
        context.stack = remembered_stack(stacks, context.stack);
        context.holder_stack = remembered_stack(stacks, context.holder_stack);
        row_merge(profile_row(portable, &context), row);
    }
    return portable;
}
