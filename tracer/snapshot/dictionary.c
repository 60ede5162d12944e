#include "tracer/snapshot/dictionary.h"

#include "preload/abi/hash.h"
#include "tracer/lttng/provider.h"
#include "tracer/lttng/wanted_names.h"
#include "tracer/snapshot/describe_target.h"
#include "tracer/snapshot/modules.h"

#define CONTEXT_CACHE_SIZE (1u << 16)
#define TARGET_CACHE_SIZE (1u << 14)

/*
 * To bound memory, a table of stacks and queries that reaches this size is set aside, and processes
 * are asked to send theirs again. The old table still serves the records already on their way.
 */
#define HASHES_PER_GENERATION (1u << 14)

static const struct live *live;
static struct modules *modules;
static bool keeps_raw_queries;

/* A stack or query that a process has sent. It is defined in each section that uses it. */
struct entry {
    uint32_t section, id;
    uint16_t depth;
    bool truncated;
    uint64_t frames_or_text[];
};

static uint32_t section;
static bool lock_is_defined[NAME_LIMIT], module_is_defined[MODULE_ID_LIMIT];
static GHashTable *frame_ids, *entries, *earlier_entries; /* 64-bit keys, held in the pointer */
static uint32_t last_frame_id, last_stack_id, last_query_id;

/* The id of each is its place here, plus one. A collision simply defines the id anew. */
static struct {
    uint32_t section;
    struct wait_context context;
} contexts[CONTEXT_CACHE_SIZE];
static struct {
    uint32_t section;
    struct wait_target target;
} targets[TARGET_CACHE_SIZE];

static GHashTable *new_entries(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void dictionary_start(const struct live *server, bool wants_raw_queries)
{
    live = server;
    keeps_raw_queries = wants_raw_queries;
    modules = modules_open(live);
    frame_ids = g_hash_table_new(NULL, NULL);
    entries = new_entries();
    earlier_entries = new_entries();
}

static void give_up_ids(void)
{
    section++;
    last_frame_id = last_stack_id = last_query_id = 0;
    g_hash_table_remove_all(frame_ids);
}

void dictionary_forget(void)
{
    give_up_ids();
    traced_bytes = 0;
    memset(lock_is_defined, 0, sizeof lock_is_defined);
    memset(module_is_defined, 0, sizeof module_is_defined);
}

/* Stacks and queries share a table, and the lowest bit of a key tells them apart. */
#define STACK_KEY(hash) GSIZE_TO_POINTER((hash) | 1)
#define QUERY_KEY(hash) GSIZE_TO_POINTER((hash) & ~UINT64_C(1))

/* NULL if it is there already. */
static struct entry *add_entry(void *key, size_t bytes)
{
    if (g_hash_table_contains(entries, key))
        return NULL;
    if (g_hash_table_size(entries) >= HASHES_PER_GENERATION) {
        g_hash_table_unref(earlier_entries);
        earlier_entries = entries;
        entries = new_entries();
        atomic_fetch_add(&live->segment->controls.generation, 1);
    }
    struct entry *entry = g_malloc0(sizeof *entry + bytes);
    g_hash_table_insert(entries, key, entry);
    return entry;
}

void dictionary_add_stack(const struct raw_stack *stack)
{
    size_t bytes = stack->depth * sizeof *stack->frames;
    struct entry *entry = stack->hash ? add_entry(STACK_KEY(stack->hash), bytes) : NULL;
    if (entry) {
        entry->depth = stack->depth;
        entry->truncated = stack->truncated;
        memcpy(entry->frames_or_text, stack->frames, bytes);
    }
}

void dictionary_add_query(const struct query *query)
{
    /* An earlier recording may have left raw text behind. */
    if (!query->hash || (query->is_raw && !keeps_raw_queries))
        return;
    size_t length = strnlen(query->text, sizeof query->text);
    struct entry *entry = add_entry(QUERY_KEY(query->hash), length + 1);
    if (entry)
        memcpy(entry->frames_or_text, query->text, length);
}

static struct entry *find_entry(void *key)
{
    return g_hash_table_lookup(entries, key) ?: g_hash_table_lookup(earlier_entries, key);
}

static uint32_t frame_id(uint64_t frame)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(frame_ids, GSIZE_TO_POINTER(frame)));
    if (id)
        return id;
    struct frame_place place = modules_locate(modules, frame);
    if (place.module && !module_is_defined[place.module]) {
        module_is_defined[place.module] = true;
        TRACE(module, place.module, place.path, place.build_id);
    }
    id = ++last_frame_id;
    g_hash_table_insert(frame_ids, GSIZE_TO_POINTER(frame), GUINT_TO_POINTER(id));
    TRACE(frame, id, place.module, place.offset, place.function);
    return id;
}

static uint32_t stack_id(uint64_t hash)
{
    struct entry *entry = hash ? find_entry(STACK_KEY(hash)) : NULL;
    if (entry && entry->section != section) {
        uint32_t ids[STACK_DEPTH_LIMIT];
        for (uint16_t i = 0; i < entry->depth; i++)
            ids[i] = frame_id(entry->frames_or_text[i]);
        entry->section = section;
        entry->id = ++last_stack_id;
        TRACE(stack, entry->id, entry->truncated, {entry->depth, ids});
    }
    return entry ? entry->id : 0;
}

static uint32_t query_id(uint64_t hash)
{
    struct entry *entry = hash ? find_entry(QUERY_KEY(hash)) : NULL;
    if (entry && entry->section != section) {
        const char *text = (const char *)entry->frames_or_text;
        entry->section = section;
        entry->id = ++last_query_id;
        TRACE(query, entry->id, text);
    }
    return entry ? entry->id : 0;
}

uint32_t dictionary_lock(uint32_t lock)
{
    if (lock < NAME_LIMIT && lock_is_defined[lock])
        return lock;
    g_autofree char *name = live_lock_name(live, lock);
    if (!name)
        return 0;
    lock_is_defined[lock] = true;
    TRACE(lock, lock, lock_kind_of(live->segment, lock), name);
    return lock;
}

static uint32_t target_id(const struct wait_target *target)
{
    if (!target->address)
        return 0;
    uint32_t place = hash_bytes(0, target, sizeof *target) % TARGET_CACHE_SIZE;
    if (targets[place].section != section ||
        !same_bytes(&targets[place].target, target, sizeof *target)) {
        targets[place].section = section;
        targets[place].target = *target;
        struct target_description described = target_describe(live, target);
        TRACE(target, place + 1, target->address, target->partitions, described.instance,
              described.object, described.database, described.relation, described.is_file,
              described.fork, described.block);
        if (described.relation)
            wanted_names_add(
                (struct relation_key){described.database, described.relation, described.is_file});
    }
    return place + 1;
}

static void define_context(uint32_t id, const struct wait_context *context)
{
    g_autofree char *type = live_name(&live->segment->labels, context->backend_type, NULL);
    struct context_event fields = {
        .id = id,
        .lock = dictionary_lock(context->lock),
        .mode = mode_checked(context->mode),
        .target = target_id(&context->target),
        .stack = stack_id(context->stack),
        .query = query_id(context->query),
        .query_id = context->query_id,
        .pid = context->pid,
        .database = context->database,
        .backend_type = type ? type : "",
        .strategy = context->strategy < STRATEGY_COUNT ? strategies[context->strategy].name : "",
    };
    trace_event(&(struct event){EVENT_CONTEXT, .context = fields});
    if (context->database)
        wanted_names_add((struct relation_key){.database = context->database});
}

uint32_t dictionary_context(const struct wait_context *given)
{
    /* The id must not depend on the hash of a raw query that was left out. */
    struct wait_context known = *given, *context = &known;
    if (known.query && !keeps_raw_queries && !find_entry(QUERY_KEY(known.query)))
        known.query = 0;
    uint32_t place = hash_bytes(0, context, sizeof *context) % CONTEXT_CACHE_SIZE;
    if (context->pid == 0)
        return 0;
    if (contexts[place].section != section ||
        !same_bytes(&contexts[place].context, context, sizeof *context)) {
        /* Before the ids run out, we start over as a new section would. */
        if (MAX(MAX(last_stack_id, last_query_id), last_frame_id) >= SCHEMA_ID_LIMIT / 2)
            give_up_ids();
        contexts[place].section = section;
        contexts[place].context = *context;
        define_context(place + 1, context);
    }
    return place + 1;
}

struct wait_context dictionary_holder(const struct holder *holder)
{
    struct raw_stack stack = {.depth = 2, .truncated = true};
    stack.frames[0] = live->segment->acquire_frame;
    stack.frames[1] = modules_frame_at(modules, holder->pid, holder->site);
    stack.hash = hash_bytes(0, stack.frames, stack.depth * sizeof *stack.frames);
    dictionary_add_stack(&stack);
    return (struct wait_context){.stack = stack.hash,
                                 .pid = holder->pid,
                                 .backend_type = holder->backend_type,
                                 .mode = holder->mode};
}
