#include "analyzer/context.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "common/text.h"

#define LONGEST_NAME_BYTES 1024
#define BYTES_TO_INTERN 64 /* beside the name's own */

static bool is_plain(const char *text)
{
    size_t length = 0;
    while (g_ascii_isprint(text[length]))
        length++;
    return !text[length] && length <= LONGEST_NAME_BYTES;
}

const char *name_intern_within(const char *text, size_t *room_bytes)
{
    if (!*text)
        return NULL;
    g_autofree char *printable = NULL;
    if (!is_plain(text)) {
        g_autofree char *bounded = g_strndup(text, strnlen(text, LONGEST_NAME_BYTES));
        text = printable = text_printable(bounded);
    }
    const char *known = g_quark_to_string(g_quark_try_string(text));
    size_t bytes = strlen(text) + BYTES_TO_INTERN;
    if (known || bytes > *room_bytes)
        return known;
    *room_bytes -= bytes;
    return g_intern_string(text);
}

const char *name_intern(const char *text)
{
    return name_intern_within(text, &(size_t){SIZE_MAX});
}

const char *name_first_word(const char *text)
{
    g_autofree char *word = text ? g_strndup(text, strcspn(text, " ")) : NULL;
    return word ? name_intern(word) : NULL;
}

const char *frame_name(const char *function, const char *module, uint64_t offset)
{
    if (*function)
        return name_intern(function);
    if (!module)
        return name_intern(UNKNOWN_NAME);
    g_autofree char *file = g_path_get_basename(module);
    g_autofree char *name = g_strdup_printf("%s" OFFSET_MARK "%" PRIx64, file, offset);
    return name_intern(name);
}

const char *kind_name(enum schema_kind kind)
{
    return kind == SCHEMA_SPINLOCK ? "spinlock" : "lwlock";
}

const char *mode_name(enum schema_kind kind, enum schema_mode mode)
{
    static const char *const names[] = {
        [SCHEMA_EXCLUSIVE] = "exclusive",
        [SCHEMA_SHARED] = "shared",
        [SCHEMA_UNTIL_FREE] = "until_free",
    };
    return kind == SCHEMA_SPINLOCK ? NULL : names[mode];
}

const char *stack_site(const struct call_stack *stack)
{
    const char *caller = stack && stack->depth > 1 ? stack->frames[1] : NULL;
    return g_strcmp0(caller, TRUNCATED_FRAME) == 0 ? NULL : caller;
}

static guint stack_hash(const void *key)
{
    const struct call_stack *stack = key;
    guint hash = 0;
    for (size_t i = 0; i < stack->depth; i++)
        hash = hash * 1000003 + g_direct_hash(stack->frames[i]);
    return hash;
}

static gboolean stack_equal(const void *left_key, const void *right_key)
{
    const struct call_stack *left = left_key, *right = right_key;
    return left->depth == right->depth &&
           memcmp(left->frames, right->frames, left->depth * sizeof *left->frames) == 0;
}

static void keep_agreement(struct source *kept, const struct source *other)
{
    if (kept->file != other->file)
        kept->file = NULL;
    if (!kept->file || kept->line != other->line)
        kept->line = 0;
    kept->is_inlined |= other->is_inlined;
}

const struct call_stack *stack_intern_sourced(const char *const *frames,
                                              const struct source *sources, size_t depth)
{
    static GHashTable *stacks;
    if (depth == 0)
        return NULL;
    if (!stacks)
        stacks = g_hash_table_new(stack_hash, stack_equal);

    struct call_stack *stack = g_malloc(sizeof *stack + depth * sizeof *frames);
    stack->depth = depth;
    memcpy(stack->frames, frames, depth * sizeof *frames);
    const struct call_stack *known = g_hash_table_lookup(stacks, stack);
    if (known) {
        for (size_t i = 0; sources && i < depth; i++)
            keep_agreement(&known->sources[i], &sources[i]);
        g_free(stack);
        return known;
    }
    stack->sources =
        sources ? g_memdup2(sources, depth * sizeof *sources) : g_new0(struct source, depth);
    g_hash_table_add(stacks, stack);
    return stack;
}

const struct call_stack *stack_intern(const char *const *frames, size_t depth)
{
    return stack_intern_sourced(frames, NULL, depth);
}

char *stack_site_source(const struct call_stack *stack)
{
    const struct source *site = stack_site(stack) ? &stack->sources[1] : &(struct source){0};
    return site->line ? g_strdup_printf("%s:%" PRIu32, site->file, site->line)
                      : g_strdup(site->file);
}
