#include "analyzer/symbols/intern.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "common/text.h"

#define LONGEST_NAME_BYTES 1024
#define BYTES_TO_INTERN 48 /* the allocator's and the table's, beside a name's or stack's own */
#define BYTES_PER_SWEEP (1 << 20)

struct name {
    struct interned interned;
    char text[];
};

/* Without debug files no frame has a source, and all stacks share this empty array. */
static struct source no_sources[256];

static struct {
    GHashTable *names, *stacks;
    GPtrArray *unkept; /* what has been without a reference at some time since the last sweep */
    size_t unkept_bytes;
    uint64_t sweeps;
} pool;

static struct name *name_of(const char *text)
{
    return (struct name *)(text - offsetof(struct name, text));
}

size_t name_bytes(const char *name)
{
    return BYTES_TO_INTERN + strlen(name);
}

size_t stack_bytes(const struct call_stack *stack)
{
    size_t source_bytes = stack->sources == no_sources ? 0 : sizeof *stack->sources;
    return BYTES_TO_INTERN + sizeof *stack + stack->depth * (sizeof *stack->frames + source_bytes);
}

static void await_sweep(struct interned *interned)
{
    if (interned->awaits_sweep)
        return;
    interned->awaits_sweep = true;
    pool.unkept = pool.unkept ?: g_ptr_array_new();
    g_ptr_array_add(pool.unkept, interned);
    pool.unkept_bytes += interned->is_stack ? stack_bytes((struct call_stack *)interned)
                                            : name_bytes(((struct name *)interned)->text);
}

static void release(struct interned *interned)
{
    if (--interned->references == 0 && !interned->is_permanent)
        await_sweep(interned);
}

void name_keep(const char *name)
{
    if (name)
        name_of(name)->interned.references++;
}

void name_release(const char *name)
{
    if (name)
        release(&name_of(name)->interned);
}

void stack_keep(const struct call_stack *stack)
{
    if (stack)
        ((struct call_stack *)stack)->interned.references++;
}

void stack_release(const struct call_stack *stack)
{
    if (stack)
        release(&((struct call_stack *)stack)->interned);
}

static void interned_free(struct interned *interned)
{
    if (interned->is_stack) {
        struct call_stack *stack = (struct call_stack *)interned;
        g_hash_table_remove(pool.stacks, stack);
        if (stack->sources != no_sources)
            g_free(stack->sources);
    } else {
        g_hash_table_remove(pool.names, ((struct name *)interned)->text);
    }
    g_free(interned);
}

void context_sweep(void)
{
    if (pool.unkept_bytes < BYTES_PER_SWEEP)
        return;
    for (guint i = 0; i < pool.unkept->len; i++) {
        struct interned *interned = pool.unkept->pdata[i];
        interned->awaits_sweep = false;
        if (!interned->references && !interned->is_permanent)
            interned_free(interned);
    }
    g_ptr_array_set_size(pool.unkept, 0);
    pool.unkept_bytes = 0;
    pool.sweeps++;
}

uint64_t context_sweeps(void)
{
    return pool.sweeps;
}

static bool is_plain(const char *text)
{
    size_t length = 0;
    while (g_ascii_isprint(text[length]))
        length++;
    return !text[length] && length <= LONGEST_NAME_BYTES;
}

const char *name_intern_transient(const char *text)
{
    if (!*text)
        return NULL;
    g_autofree char *printable = NULL;
    if (!is_plain(text)) {
        g_autofree char *bounded = g_strndup(text, strnlen(text, LONGEST_NAME_BYTES));
        text = printable = text_printable(bounded);
    }
    pool.names = pool.names ?: g_hash_table_new(g_str_hash, g_str_equal);
    const char *known = g_hash_table_lookup(pool.names, text);
    if (known)
        return known;
    size_t bytes = strlen(text) + 1;
    struct name *name = g_malloc(sizeof *name + bytes);
    name->interned = (struct interned){0};
    memcpy(name->text, text, bytes);
    g_hash_table_add(pool.names, name->text);
    await_sweep(&name->interned);
    return name->text;
}

const char *name_intern(const char *text)
{
    const char *name = name_intern_transient(text);
    if (name)
        name_of(name)->interned.is_permanent = true;
    return name;
}

const char *name_first_word(const char *text)
{
    g_autofree char *word = text ? g_strndup(text, strcspn(text, " ")) : NULL;
    return word ? name_intern_transient(word) : NULL;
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

static bool has_any_source(const struct source *sources, size_t depth)
{
    for (size_t i = 0; sources && i < depth; i++)
        if (sources[i].file || sources[i].is_inlined)
            return true;
    return false;
}

const struct call_stack *stack_intern(const char *const *frames, const struct source *sources,
                                      size_t depth)
{
    if (depth == 0)
        return NULL;
    pool.stacks = pool.stacks ?: g_hash_table_new(stack_hash, stack_equal);

    struct call_stack *stack = g_malloc(sizeof *stack + depth * sizeof *frames);
    *stack = (struct call_stack){.interned.is_stack = true, .depth = depth, .sources = no_sources};
    memcpy(stack->frames, frames, depth * sizeof *frames);
    bool has_sources = has_any_source(sources, depth);
    struct call_stack *known = g_hash_table_lookup(pool.stacks, stack);
    if (known) {
        if (has_sources && known->sources == no_sources)
            known->sources = g_new0(struct source, depth);
        for (size_t i = 0; sources && known->sources != no_sources && i < depth; i++)
            keep_agreement(&known->sources[i], &sources[i]);
        g_free(stack);
        return known;
    }
    if (has_sources)
        stack->sources = g_memdup2(sources, depth * sizeof *sources);
    else if (depth > G_N_ELEMENTS(no_sources))
        stack->sources = g_new0(struct source, depth);
    g_hash_table_add(pool.stacks, stack);
    await_sweep(&stack->interned);
    return stack;
}

const struct call_stack *stack_folded(const struct call_stack *stack, size_t depth)
{
    if (!stack || stack->depth <= depth)
        return stack;
    const char *frames[SITE_DEPTH + 1];
    struct source sources[SITE_DEPTH + 1] = {0};
    memcpy(frames, stack->frames, depth * sizeof *frames);
    memcpy(sources, stack->sources, depth * sizeof *sources);
    frames[depth] = name_intern(OTHERS_NAME);
    return stack_intern(frames, sources, depth + 1);
}

char *stack_site_source(const struct call_stack *stack)
{
    const struct source *site = stack_site(stack) ? &stack->sources[1] : &(struct source){0};
    return site->line ? g_strdup_printf("%s:%" PRIu32, site->file, site->line)
                      : g_strdup(site->file);
}
