#include "tracer/snapshot/naming.h"

#include "common/scrub.h"
#include "preload/abi/hash.h"
#include "tracer/server/proc.h"
#include "tracer/snapshot/describe_target.h"
#include "tracer/snapshot/modules.h"

#define MOST_CACHED (1u << 15)

struct naming {
    const struct live *live;
    struct modules *modules;
    uint32_t postmaster; /* its pid, as the server knows it */
    const char *locks[NAME_LIMIT], *labels[NAME_LIMIT];
    GHashTable *stacks, *queries, *sites; /* 64-bit keys, held in the pointer */
    uint64_t sweeps;                      /* as of the stacks and queries, which are not kept */
};

struct naming *naming_new(const struct live *live)
{
    struct process_status status = {0};
    proc_status(live->server.pid, &status);
    struct naming *naming = g_new(struct naming, 1);
    *naming = (struct naming){live,
                              modules_open(live),
                              status.inner_pid,
                              .stacks = g_hash_table_new(NULL, NULL),
                              .queries = g_hash_table_new(NULL, NULL),
                              .sites = g_hash_table_new(NULL, NULL)};
    return naming;
}

void naming_free(struct naming *naming)
{
    modules_free(naming->modules);
    g_hash_table_unref(naming->stacks);
    g_hash_table_unref(naming->queries);
    g_hash_table_unref(naming->sites);
    g_free(naming);
}

void naming_sweep(struct naming *naming)
{
    context_sweep();
    if (naming->sweeps != context_sweeps()) {
        g_hash_table_remove_all(naming->stacks);
        g_hash_table_remove_all(naming->queries);
    }
    naming->sweeps = context_sweeps();
}

static const void *recall(GHashTable *cache, uint64_t key)
{
    return g_hash_table_lookup(cache, GSIZE_TO_POINTER(key));
}

static const void *remember(GHashTable *cache, uint64_t key, const void *value)
{
    if (g_hash_table_size(cache) >= MOST_CACHED)
        g_hash_table_remove_all(cache);
    g_hash_table_insert(cache, GSIZE_TO_POINTER(key), (void *)value);
    return value;
}

static const char *name_in(const struct name_table *table, const char *cache[NAME_LIMIT],
                           uint32_t id)
{
    if (id >= NAME_LIMIT)
        return NULL;
    g_autofree char *name = cache[id] ? NULL : live_name(table, id, NULL);
    return name ? cache[id] = name_intern(name) : cache[id];
}

static const char *label(struct naming *naming, uint32_t id)
{
    return name_in(&naming->live->segment->labels, naming->labels, id);
}

static const struct call_stack *name_stack(struct naming *naming, const struct raw_stack *stack)
{
    const char *names[STACK_DEPTH_LIMIT + 1];
    for (size_t i = 0; i < stack->depth; i++) {
        struct frame_place place = modules_locate(naming->modules, stack->frames[i]);
        names[i] = frame_name(place.function, place.module ? place.path : NULL, place.offset);
    }
    names[stack->depth] = name_intern(TRUNCATED_FRAME);
    return stack_intern(names, stack->depth + !!stack->truncated);
}

static const char *name_query(const struct query *query)
{
    g_autofree char *text = g_strndup(query->text, sizeof query->text);
    if (!query->is_raw)
        return name_intern_transient(text);
    char scrubbed[QUERY_BYTES];
    scrub_statement(text, scrubbed, sizeof scrubbed);
    return name_intern_transient(scrubbed);
}

static struct target name_target(const struct live *live, const struct wait_context *context)
{
    struct target_description is = target_describe(live, &context->target);
    struct target target = target_named(
        &(struct target_event){0, context->target.address, context->target.partitions, is.instance,
                               is.object, is.database, is.relation, is.is_file, is.fork, is.block},
        NULL);
    target.database = target.database ?: catalog_database(NULL, context->database);
    return target;
}

static enum wait_kind kind_of(const struct naming *naming, uint32_t lock)
{
    return lock_kind_of(naming->live->segment, lock);
}

struct context naming_lock(struct naming *naming, uint32_t lock)
{
    return (struct context){.lock = name_in(&naming->live->segment->locks, naming->locks, lock),
                            .kind = kind_name(kind_of(naming, lock))};
}

struct context naming_wait(struct naming *naming, const struct current_wait *wait)
{
    const struct wait_context *raw = &wait->context;
    struct context context = naming_lock(naming, raw->lock);
    context.mode = mode_name(kind_of(naming, raw->lock), mode_checked(raw->mode));
    context.pid = raw->pid;
    context.backend_type = label(naming, raw->backend_type);
    context.target = name_target(naming->live, raw);
    context.query_id = (int64_t)raw->query_id;
    context.stack = recall(naming->stacks, raw->stack)
                        ?: remember(naming->stacks, raw->stack, name_stack(naming, &wait->stack));
    if (raw->query && raw->query == wait->query.hash)
        context.query = recall(naming->queries, raw->query)
                            ?: remember(naming->queries, raw->query, name_query(&wait->query));
    return context;
}

/* 0 if the process has no file at the address. */
static uint64_t frame_at(struct naming *naming, uint32_t pid, uint64_t address)
{
    void *key = GSIZE_TO_POINTER(hash_word(hash_word(0, address), pid)), *frame;
    if (g_hash_table_lookup_extended(naming->sites, key, NULL, &frame))
        return GPOINTER_TO_SIZE(frame);
    frame = GSIZE_TO_POINTER(modules_frame_at(naming->modules, pid, address));
    return GPOINTER_TO_SIZE(remember(naming->sites, GPOINTER_TO_SIZE(key), frame));
}

struct context naming_holder(struct naming *naming, const struct holder *holder)
{
    /* What the postmaster has loaded lies at the same address in all of its children. */
    uint64_t site = frame_at(naming, naming->postmaster, holder->site)
                        ?: frame_at(naming, holder->pid, holder->site);
    struct raw_stack stack = {
        .depth = 2, .truncated = true, .frames = {naming->live->segment->acquire_frame, site}};
    return (struct context){
        .pid = holder->pid,
        .backend_type = label(naming, holder->backend_type),
        .mode = mode_name(KIND_LWLOCK, mode_checked(holder->mode)),
        .stack = recall(naming->stacks, site)
                     ?: remember(naming->stacks, site, name_stack(naming, &stack)),
    };
}
