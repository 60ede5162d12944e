#include "tracer/lttng/dictionary.h"

#include "preload/hash.h"
#include "tracer/lttng/events.h"
#include "tracer/modules.h"
#include "tracer/schema.h"

#define CONTEXT_CACHE_SIZE (1u << 16)

/*
 * To bound memory, a table of stacks that reaches this size is set aside, and processes are asked
 * to send theirs again. The old table still serves the records that were already on their way.
 */
#define STACKS_PER_GENERATION (1u << 15)

static const struct live *live;
static struct modules *modules;

static bool lock_is_defined[NAME_LIMIT], module_is_defined[NAME_LIMIT];
static GHashTable *frames, *stacks, *earlier_stacks; /* 64-bit keys, held in the pointer */
static uint32_t last_frame_id, last_stack_id;

/* A context's id is its place here, plus one. A collision simply defines the id anew. */
static struct wait_context contexts[CONTEXT_CACHE_SIZE];

static void start_generation(void)
{
    g_clear_pointer(&earlier_stacks, g_hash_table_unref);
    earlier_stacks = stacks ? stacks : g_hash_table_new(NULL, NULL);
    stacks = g_hash_table_new(NULL, NULL);
    g_hash_table_remove_all(frames);
    atomic_fetch_add(&live->segment->controls.generation, 1);
}

void dictionary_start(const struct live *server)
{
    live = server;
    modules = modules_open(live);
    frames = g_hash_table_new(NULL, NULL);
    start_generation();
}

static uint32_t find(GHashTable *table, uint64_t key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, GSIZE_TO_POINTER(key)));
}

static uint32_t add(GHashTable *table, uint64_t key, uint32_t *last_id)
{
    *last_id = *last_id % (SCHEMA_ID_LIMIT - 1) + 1;
    g_hash_table_insert(table, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(*last_id));
    return *last_id;
}

static uint32_t frame_id(uint64_t frame)
{
    uint32_t id = find(frames, frame);
    if (id)
        return id;
    struct frame_place place = modules_locate(modules, frame);
    if (place.module && !module_is_defined[place.module]) {
        module_is_defined[place.module] = true;
        lttng_ust_tracepoint(pg_lockscope, module, place.module, place.path, place.build_id);
    }
    id = add(frames, frame, &last_frame_id);
    lttng_ust_tracepoint(pg_lockscope, frame, id, place.module, place.offset, place.function);
    return id;
}

void dictionary_add_stack(const struct raw_stack *stack)
{
    if (find(stacks, stack->hash))
        return;
    if (g_hash_table_size(stacks) >= STACKS_PER_GENERATION ||
        g_hash_table_size(frames) >= SCHEMA_ID_LIMIT / 4)
        start_generation();
    uint32_t frame_ids[STACK_DEPTH_LIMIT];
    for (uint16_t i = 0; i < stack->depth; i++)
        frame_ids[i] = frame_id(stack->frames[i]);
    uint32_t id = add(stacks, stack->hash, &last_stack_id);
    lttng_ust_tracepoint(pg_lockscope, stack, id, stack->truncated, frame_ids, stack->depth);
}

static uint32_t stack_id(uint64_t hash)
{
    uint32_t id = find(stacks, hash);
    return id ? id : find(earlier_stacks, hash);
}

uint32_t dictionary_lock(uint32_t lock)
{
    if (lock < NAME_LIMIT && lock_is_defined[lock])
        return lock;
    enum lock_kind kind;
    g_autofree char *name = live_lock_name(live, lock, &kind);
    if (!name)
        return 0;
    lock_is_defined[lock] = true;
    lttng_ust_tracepoint(pg_lockscope, lock, lock, schema_kind(kind), name);
    return lock;
}

static enum schema_mode schema_mode(uint32_t mode)
{
    return mode == MODE_SHARED       ? SCHEMA_SHARED
           : mode == MODE_UNTIL_FREE ? SCHEMA_UNTIL_FREE
                                     : SCHEMA_EXCLUSIVE;
}

uint32_t dictionary_context(const struct wait_context *context)
{
    uint32_t place = hash_bytes(0, context, sizeof *context) % CONTEXT_CACHE_SIZE;
    if (memcmp(&contexts[place], context, sizeof *context) != 0) {
        contexts[place] = *context;
        uint32_t lock = dictionary_lock(context->lock);
        g_autofree char *type = live_name(&live->segment->labels, context->backend_type, NULL);
        lttng_ust_tracepoint(pg_lockscope, context, place + 1, lock, schema_mode(context->mode),
                             stack_id(context->stack), context->pid, type ? type : "",
                             context->strategy < STRATEGY_COUNT ? strategies[context->strategy].name
                                                                : "");
    }
    return place + 1;
}
