#include "tracer/snapshot/dictionary.h"

#include "preload/abi/hash.h"
#include "tracer/snapshot/describe_target.h"
#include "tracer/snapshot/modules.h"

#define CONTEXTS_PER_TARGET 4

/* Stacks and queries share a table, and the lowest bit of a key tells them apart. */
#define STACK_KEY(hash) GSIZE_TO_POINTER((hash) | 1)
#define QUERY_KEY(hash) GSIZE_TO_POINTER((hash) & ~UINT64_C(1))

#define EMIT(...) all->options.emit(EVENT_OF(__VA_ARGS__), all->options.data)

/* A stack or query that a process has sent. */
struct entry {
    uint32_t epoch, id;
    uint16_t depth;
    bool truncated;
    uint64_t frames_or_text[];
};

struct dictionary {
    const struct live *live;
    struct dictionary_options options;
    struct modules *modules;

    uint32_t epoch; /* an id from an earlier one is no longer defined */
    uint32_t last_frame_id, last_stack_id, last_query_id;
    bool lock_is_defined[NAME_LIMIT], module_is_defined[MODULE_ID_LIMIT];
    GHashTable *frame_ids; /* here and below, the 64-bit key is held in the pointer */

    /* A full table is set aside, and still serves the records that are on their way. */
    GHashTable *entries, *earlier_entries;

    /* The id of each is its place here, plus one. A collision simply defines the id anew. */
    struct cached_context {
        uint32_t epoch;
        struct wait_context context;
    } * contexts;
    struct cached_target {
        uint32_t epoch;
        struct wait_target target;
    } * targets;

    GArray *relations;
    GHashTable *relation_hashes;
};

static GHashTable *new_entries(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

struct dictionary *dictionary_new(const struct live *live, struct dictionary_options options)
{
    struct dictionary all = {
        live,
        options,
        modules_open(live),
        .epoch = 1,
        .frame_ids = g_hash_table_new(NULL, NULL),
        .entries = new_entries(),
        .earlier_entries = new_entries(),
        .contexts = g_new0(struct cached_context, (size_t)options.size * CONTEXTS_PER_TARGET),
        .targets = g_new0(struct cached_target, options.size),
        .relations = g_array_new(FALSE, FALSE, sizeof(struct relation_key)),
        .relation_hashes = g_hash_table_new(NULL, NULL),
    };
    return g_memdup2(&all, sizeof all);
}

void dictionary_free(struct dictionary *all)
{
    modules_free(all->modules);
    g_hash_table_unref(all->frame_ids);
    g_hash_table_unref(all->entries);
    g_hash_table_unref(all->earlier_entries);
    g_free(all->contexts);
    g_free(all->targets);
    g_array_unref(all->relations);
    g_hash_table_unref(all->relation_hashes);
    g_free(all);
}

void dictionary_forget(struct dictionary *all)
{
    all->epoch++;
    all->last_frame_id = all->last_stack_id = all->last_query_id = 0;
    g_hash_table_remove_all(all->frame_ids);
    memset(all->lock_is_defined, 0, sizeof all->lock_is_defined);
    memset(all->module_is_defined, 0, sizeof all->module_is_defined);
}

/* NULL if it is there already. */
static struct entry *add_entry(struct dictionary *all, void *key, size_t bytes)
{
    if (g_hash_table_contains(all->entries, key))
        return NULL;
    if (g_hash_table_size(all->entries) >= all->options.size) {
        g_hash_table_unref(all->earlier_entries);
        all->earlier_entries = all->entries;
        all->entries = new_entries();
        if (all->options.reads_rings)
            atomic_fetch_add(&all->live->segment->controls.generation, 1);
    }
    struct entry *entry = g_malloc0(sizeof *entry + bytes);
    g_hash_table_insert(all->entries, key, entry);
    return entry;
}

void dictionary_add_stack(struct dictionary *all, const struct raw_stack *stack)
{
    size_t bytes = stack->depth * sizeof *stack->frames;
    struct entry *entry = stack->hash ? add_entry(all, STACK_KEY(stack->hash), bytes) : NULL;
    if (entry) {
        entry->depth = stack->depth;
        entry->truncated = stack->truncated;
        memcpy(entry->frames_or_text, stack->frames, bytes);
    }
}

void dictionary_add_query(struct dictionary *all, const struct query *query)
{
    /* An earlier recording may have left raw text behind. */
    if (!query->hash || (query->is_raw && !all->options.keeps_raw_queries))
        return;
    size_t length = strnlen(query->text, sizeof query->text);
    struct entry *entry = add_entry(all, QUERY_KEY(query->hash), length + 1);
    if (entry)
        memcpy(entry->frames_or_text, query->text, length);
}

static struct entry *find_entry(const struct dictionary *all, void *key)
{
    return g_hash_table_lookup(all->entries, key) ?: g_hash_table_lookup(all->earlier_entries, key);
}

static uint32_t frame_id(struct dictionary *all, uint64_t frame)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(all->frame_ids, GSIZE_TO_POINTER(frame)));
    if (id)
        return id;
    struct frame_place place = modules_locate(all->modules, frame);
    if (place.module && !all->module_is_defined[place.module]) {
        all->module_is_defined[place.module] = true;
        EMIT(module, place.module, place.path, place.build_id);
    }
    id = ++all->last_frame_id;
    g_hash_table_insert(all->frame_ids, GSIZE_TO_POINTER(frame), GUINT_TO_POINTER(id));
    EMIT(frame, id, place.module, place.offset, place.function);
    return id;
}

static uint32_t stack_id(struct dictionary *all, uint64_t hash)
{
    struct entry *entry = hash ? find_entry(all, STACK_KEY(hash)) : NULL;
    if (entry && entry->epoch != all->epoch) {
        uint32_t ids[STACK_DEPTH_LIMIT];
        for (uint16_t i = 0; i < entry->depth; i++)
            ids[i] = frame_id(all, entry->frames_or_text[i]);
        entry->epoch = all->epoch;
        entry->id = ++all->last_stack_id;
        EMIT(stack, entry->id, entry->truncated, {entry->depth, ids});
    }
    return entry ? entry->id : 0;
}

static uint32_t query_id(struct dictionary *all, uint64_t hash)
{
    struct entry *entry = hash ? find_entry(all, QUERY_KEY(hash)) : NULL;
    if (entry && entry->epoch != all->epoch) {
        entry->epoch = all->epoch;
        entry->id = ++all->last_query_id;
        EMIT(query, entry->id, (const char *)entry->frames_or_text);
    }
    return entry ? entry->id : 0;
}

uint32_t dictionary_lock(struct dictionary *all, uint32_t lock)
{
    if (lock < NAME_LIMIT && all->lock_is_defined[lock])
        return lock;
    g_autofree char *name = live_lock_name(all->live, lock);
    if (!name)
        return 0;
    all->lock_is_defined[lock] = true;
    EMIT(lock, lock, lock_kind_of(all->live->segment, lock), name);
    return lock;
}

static void note_relation(struct dictionary *all, struct relation_key key)
{
    if ((key.database || key.relation) && all->relations->len < RELATION_KEY_LIMIT &&
        g_hash_table_add(all->relation_hashes, GSIZE_TO_POINTER(hash_bytes(0, &key, sizeof key))))
        g_array_append_val(all->relations, key);
}

const GArray *dictionary_relations(const struct dictionary *all)
{
    return all->relations;
}

static uint32_t target_id(struct dictionary *all, const struct wait_target *target)
{
    if (!target->address)
        return 0;
    uint32_t place = hash_bytes(0, target, sizeof *target) & (all->options.size - 1);
    struct cached_target *cached = &all->targets[place];
    if (cached->epoch != all->epoch || !same_bytes(&cached->target, target, sizeof *target)) {
        *cached = (struct cached_target){all->epoch, *target};
        struct target_description is = target_describe(all->live, target);
        EMIT(target, place + 1, target->address, target->partitions, is.instance, is.object,
             is.database, is.relation, is.is_file, is.fork, is.block);
        if (is.relation)
            note_relation(all, (struct relation_key){is.database, is.relation, is.is_file});
    }
    return place + 1;
}

static void define_context(struct dictionary *all, uint32_t id, const struct wait_context *context)
{
    g_autofree char *type = live_name(&all->live->segment->labels, context->backend_type, NULL);
    EMIT(context, id, .lock = dictionary_lock(all, context->lock),
         .mode = mode_checked(context->mode), .target = target_id(all, &context->target),
         .stack = stack_id(all, context->stack), .query = query_id(all, context->query),
         .query_id = context->query_id, .pid = context->pid, .database = context->database,
         .backend_type = type ?: "",
         .strategy = context->strategy < STRATEGY_COUNT ? strategies[context->strategy].name : "");
    note_relation(all, (struct relation_key){.database = context->database});
}

uint32_t dictionary_context(struct dictionary *all, const struct wait_context *given)
{
    if (given->pid == 0)
        return 0;
    /* The id must not depend on the hash of a raw query that was left out. */
    struct wait_context context = *given;
    if (context.query && !find_entry(all, QUERY_KEY(context.query)))
        context.query = 0;
    uint32_t place =
        hash_bytes(0, &context, sizeof context) & (all->options.size * CONTEXTS_PER_TARGET - 1);
    struct cached_context *cached = &all->contexts[place];
    if (cached->epoch != all->epoch || !same_bytes(&cached->context, &context, sizeof context)) {
        if (MAX(MAX(all->last_stack_id, all->last_query_id), all->last_frame_id) >=
            SCHEMA_ID_LIMIT / 2)
            dictionary_forget(all);
        *cached = (struct cached_context){all->epoch, context};
        define_context(all, place + 1, &context);
    }
    return place + 1;
}

struct wait_context dictionary_holder(struct dictionary *all, const struct holder *holder)
{
    struct raw_stack stack = {.depth = 2, .truncated = true};
    stack.frames[0] = all->live->segment->acquire_frame;
    stack.frames[1] = modules_frame_at(all->modules, holder->pid, holder->site);
    stack.hash = hash_bytes(0, stack.frames, stack.depth * sizeof *stack.frames);
    dictionary_add_stack(all, &stack);
    return (struct wait_context){.stack = stack.hash,
                                 .pid = holder->pid,
                                 .backend_type = holder->backend_type,
                                 .mode = holder->mode};
}
