#include "tracer/lttng/dictionary.h"

#include "preload/hash.h"
#include "tracer/lttng/events.h"
#include "tracer/lttng/wanted_names.h"
#include "tracer/modules.h"
#include "tracer/target.h"

#define CONTEXT_CACHE_SIZE (1u << 16)
#define TARGET_CACHE_SIZE (1u << 14)

/*
 * To bound memory, a table of stacks and queries that reaches this size is set aside, and processes
 * are asked to send theirs again. The old table still serves the records already on their way.
 */
#define HASHES_PER_GENERATION (1u << 15)

static const struct live *live;
static struct modules *modules;
static bool keeps_raw_queries;

static bool lock_is_defined[NAME_LIMIT], module_is_defined[MODULE_ID_LIMIT];
static GHashTable *frames, *hashes, *earlier_hashes; /* 64-bit keys, held in the pointer */
static uint32_t last_frame_id, last_stack_id, last_query_id;

/* The id of each is its place here, plus one. A collision simply defines the id anew. */
static struct wait_context contexts[CONTEXT_CACHE_SIZE];
static struct wait_target targets[TARGET_CACHE_SIZE];

static void start_generation(void)
{
    g_clear_pointer(&earlier_hashes, g_hash_table_unref);
    earlier_hashes = hashes ? hashes : g_hash_table_new(NULL, NULL);
    hashes = g_hash_table_new(NULL, NULL);
    g_hash_table_remove_all(frames);
    atomic_fetch_add(&live->segment->controls.generation, 1);
}

void dictionary_start(const struct live *server, bool wants_raw_queries)
{
    live = server;
    keeps_raw_queries = wants_raw_queries;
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

static bool make_room_for(uint64_t hash)
{
    if (hash == 0 || find(hashes, hash))
        return false;
    if (g_hash_table_size(hashes) >= HASHES_PER_GENERATION ||
        g_hash_table_size(frames) >= SCHEMA_ID_LIMIT / 4)
        start_generation();
    return true;
}

static uint32_t id_of(uint64_t key)
{
    uint32_t id = find(hashes, key);
    return id ? id : find(earlier_hashes, key);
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

/* Stacks and queries share a table, and the lowest bit of a key tells them apart. */
#define STACK_KEY(hash) ((hash) ? (hash) | 1 : 0)
#define QUERY_KEY(hash) ((hash) & ~UINT64_C(1))

void dictionary_add_stack(const struct raw_stack *stack)
{
    if (!make_room_for(STACK_KEY(stack->hash)))
        return;
    uint32_t frame_ids[STACK_DEPTH_LIMIT];
    for (uint16_t i = 0; i < stack->depth; i++)
        frame_ids[i] = frame_id(stack->frames[i]);
    uint32_t id = add(hashes, STACK_KEY(stack->hash), &last_stack_id);
    lttng_ust_tracepoint(pg_lockscope, stack, id, stack->truncated, frame_ids, stack->depth);
}

void dictionary_add_query(const struct query *query)
{
    /* An earlier recording may have left raw text behind. */
    if ((query->is_raw && !keeps_raw_queries) || !make_room_for(QUERY_KEY(query->hash)))
        return;
    g_autofree char *text = g_strndup(query->text, sizeof query->text);
    uint32_t id = add(hashes, QUERY_KEY(query->hash), &last_query_id);
    lttng_ust_tracepoint(pg_lockscope, query, id, text);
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

static uint32_t target_id(const struct wait_target *target)
{
    if (!target->address)
        return 0;
    uint32_t place = hash_bytes(0, target, sizeof *target) % TARGET_CACHE_SIZE;
    if (memcmp(&targets[place], target, sizeof *target) != 0) {
        targets[place] = *target;
        struct target_description described = target_describe(live, target);
        lttng_ust_tracepoint(pg_lockscope, target, place + 1, target->address, target->partitions,
                             &described);
        if (described.relation)
            wanted_names_add(
                (struct relation_key){described.database, described.relation, described.is_file});
    }
    return place + 1;
}

static void define_context(uint32_t id, const struct wait_context *context)
{
    g_autofree char *type = live_name(&live->segment->labels, context->backend_type, NULL);
    struct context_fields fields = {
        .lock = dictionary_lock(context->lock),
        .mode = schema_mode(context->mode),
        .target = target_id(&context->target),
        .stack = id_of(STACK_KEY(context->stack)),
        .query = id_of(QUERY_KEY(context->query)),
        .query_id = context->query_id,
        .pid = context->pid,
        .database = context->database,
        .backend_type = type ? type : "",
        .strategy = context->strategy < STRATEGY_COUNT ? strategies[context->strategy].name : "",
    };
    lttng_ust_tracepoint(pg_lockscope, context, id, &fields);
    if (context->database)
        wanted_names_add((struct relation_key){.database = context->database});
}

uint32_t dictionary_context(const struct wait_context *context)
{
    uint32_t place = hash_bytes(0, context, sizeof *context) % CONTEXT_CACHE_SIZE;
    if (context->pid == 0)
        return 0;
    if (memcmp(&contexts[place], context, sizeof *context) != 0) {
        contexts[place] = *context;
        define_context(place + 1, context);
    }
    return place + 1;
}

uint32_t dictionary_holder(const struct holder *holder)
{
    struct raw_stack stack = {.depth = 2, .truncated = true};
    stack.frames[0] = live->segment->acquire_frame;
    stack.frames[1] = modules_frame_at(modules, holder->pid, holder->site);
    stack.hash = hash_bytes(0, stack.frames, stack.depth * sizeof *stack.frames);
    dictionary_add_stack(&stack);
    return dictionary_context(&(struct wait_context){.stack = stack.hash,
                                                     .pid = holder->pid,
                                                     .backend_type = holder->backend_type,
                                                     .mode = holder->mode});
}
