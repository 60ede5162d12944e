#include "analyzer/read/definitions.h"

#include <inttypes.h>

#include "analyzer/symbols/debug_names.h"

/*
 * The recorder remembers its latest 32,768 stacks and queries, and defines any other one again
 * before it uses it. This has room for as many at their usual sizes.
 */
#define ROOM_FOR_RECENT_BYTES (36 << 20)

/* What the ids of one kind of definition stand for. An entry is NULL until it is defined. */
struct table {
    const char *noun;
    GPtrArray *entries;
    bool may_forget; /* of stacks and queries */
};

/* An entry among the stacks or the queries, which keeps its stack or query. */
struct recent {
    GList link; /* in `recent`, with the table as its data; all zeros if it is never forgotten */
    struct definitions *owner;
    const struct call_stack *stack;
    const char *query;
    uint32_t id, bytes;
};

/* The entry for each stack or query that has been forgotten. */
static struct recent forgotten;

struct definitions {
    const struct catalog *catalog;
    const char *host;
    struct table locks, modules, frames, stacks, queries, targets, context_refs;
    struct table frame_modules, stack_extensions; /* beside frames and stacks, under their ids */
    struct table debug_names, source_frames;      /* beside modules and frames that have them */
    struct defined_lock unknown_lock;
    struct context_ref *unknown_context_ref;
    GQueue recent; /* the least recently used first */
    size_t recent_bytes;
    bool may_have_gaps;
    GError **error;
};

/* The entry for an id that is defined as empty, since NULL means undefined. */
static const char no_text[] = "";

static void recent_free(void *data)
{
    struct recent *recent = data;
    if (!recent || recent == &forgotten)
        return;
    if (recent->link.data) {
        g_queue_unlink(&recent->owner->recent, &recent->link);
        recent->owner->recent_bytes -= recent->bytes;
    }
    stack_release(recent->stack);
    name_release(recent->query);
    g_free(recent);
}

static void target_free(void *data)
{
    struct target *target = data;
    if (target)
        context_release(&(struct context){.target = *target});
    g_free(target);
}

struct definitions *definitions_new(const struct grouping *keys)
{
    forgotten.query = name_intern(OTHERS_NAME);
    if (!forgotten.stack) {
        forgotten.stack = stack_intern(&forgotten.query, NULL, 1);
        stack_keep(forgotten.stack);
    }
    struct transient_needs needs = grouping_needs(keys);
    struct definitions all = {
        .locks = {"lock", g_ptr_array_new_with_free_func(g_free), false},
        .modules = {"module", g_ptr_array_new(), false},
        .frames = {"frame", g_ptr_array_new(), false},
        .stacks = {"stack", g_ptr_array_new_with_free_func(recent_free),
                   !needs.stack && !needs.holder_stack},
        .frame_modules = {"frame", g_ptr_array_new(), false},
        .stack_extensions = {"stack", g_ptr_array_new(), false},
        .debug_names = {"module", g_ptr_array_new(), false},
        .source_frames = {"frame", g_ptr_array_new(), false},
        .queries = {"query", g_ptr_array_new_with_free_func(recent_free),
                    !needs.query && !needs.holder_query},
        .targets = {"target", g_ptr_array_new_with_free_func(target_free), false},
        .context_refs = {"context", g_ptr_array_new_with_free_func(context_ref_release), false},
        .unknown_context_ref = context_ref_new(&(struct context){0}),
    };
    return g_memdup2(&all, sizeof all);
}

static void for_each_table(struct definitions *all, void (*visit)(GPtrArray *entries))
{
    struct table *tables[] = {&all->locks,        &all->modules,       &all->frames,
                              &all->stacks,       &all->queries,       &all->targets,
                              &all->context_refs, &all->frame_modules, &all->stack_extensions,
                              &all->debug_names,  &all->source_frames};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        visit(tables[i]->entries);
}

static void empty_table(GPtrArray *entries)
{
    g_ptr_array_set_size(entries, 0);
}

void definitions_restart(struct definitions *all, const struct catalog *catalog, const char *host)
{
    for_each_table(all, empty_table);
    all->catalog = catalog;
    all->host = host;
    all->unknown_lock = (struct defined_lock){0};
    context_ref_release(all->unknown_context_ref);
    all->unknown_context_ref = context_ref_new(&(struct context){.host = host});
}

void definitions_free(struct definitions *all)
{
    for_each_table(all, g_ptr_array_unref);
    context_ref_release(all->unknown_context_ref);
    g_free(all);
}

/* Where the definition of an id goes; NULL if there can be no such id. */
static void **place_for(struct definitions *all, struct table *table, uint64_t id)
{
    if (id == 0 || id >= SCHEMA_ID_LIMIT) {
        fail_damaged(all->error, "it defines %s %" PRIu64 ", which is out of range", table->noun,
                     id);
        return NULL;
    }
    if (id >= table->entries->len)
        g_ptr_array_set_size(table->entries, (int)id + 1);
    return &table->entries->pdata[id];
}

static bool define(struct definitions *all, struct table *table, uint64_t id, const void *meaning)
{
    void **place = place_for(all, table, id);
    if (place)
        *place = (void *)meaning;
    return place != NULL;
}

static void *entry_at(const struct table *table, uint64_t id)
{
    return id < table->entries->len ? table->entries->pdata[id] : NULL;
}

/* *meaning is NULL for unknown: id 0, or one whose definition LTTng may have dropped. */
static bool look_up(struct definitions *all, const struct table *table, uint64_t id, void **meaning)
{
    *meaning = entry_at(table, id);
    if (*meaning || id == 0 || (all->may_have_gaps && id < SCHEMA_ID_LIMIT))
        return true;
    return fail_damaged(all->error, "it uses %s %" PRIu64 " without defining it", table->noun, id);
}

static bool define_recent(struct definitions *all, struct table *table, uint64_t id,
                          const struct call_stack *stack, const char *query)
{
    void **place = place_for(all, table, id);
    if (!place)
        return false;
    recent_free(*place);
    struct recent *recent = *place = g_new(struct recent, 1);
    size_t bytes = stack ? stack_bytes(stack) : name_bytes(query ?: "");
    *recent = (struct recent){
        .owner = all, .stack = stack, .query = query, .id = id, .bytes = sizeof *recent + bytes};
    stack_keep(stack);
    name_keep(query);
    if (!table->may_forget)
        return true;
    while (all->recent_bytes > ROOM_FOR_RECENT_BYTES) {
        struct recent *oldest = (struct recent *)all->recent.head;
        ((struct table *)oldest->link.data)->entries->pdata[oldest->id] = &forgotten;
        recent_free(oldest);
    }
    recent->link.data = table;
    g_queue_push_tail_link(&all->recent, &recent->link);
    all->recent_bytes += recent->bytes;
    return true;
}

/* Takes an entry that look_up gave, which may be NULL. */
static const struct recent *use_recent(struct definitions *all, struct recent *recent)
{
    static const struct recent unknown;
    if (recent && recent->link.data) {
        g_queue_unlink(&all->recent, &recent->link);
        g_queue_push_tail_link(&all->recent, &recent->link);
    }
    return recent ?: &unknown;
}

static bool on_lock(struct definitions *all, const struct event *event)
{
    if (event->lock.kind >= KIND_COUNT)
        return fail_damaged(all->error, "a lock is of kind %" PRIu64, event->lock.kind);
    void **place = place_for(all, &all->locks, event->lock.id);
    if (!place)
        return false;
    struct defined_lock defined = {.name = name_intern(event->lock.name),
                                   .kind = (enum wait_kind)event->lock.kind};
    struct defined_lock *lock = *place;
    /* A lock that is only defined again keeps its totals, for the next ones to replace. */
    if (!lock)
        *place = g_memdup2(&defined, sizeof defined);
    else if (lock->name != defined.name || lock->kind != defined.kind)
        *lock = defined;
    return true;
}

static bool on_module(struct definitions *all, const struct event *event)
{
    return define(all, &all->modules, event->module.id,
                  name_intern(event->module.path) ?: no_text) &&
           define(all, &all->debug_names, event->module.id, debug_names_of(event->module.build_id));
}

static bool on_frame(struct definitions *all, const struct event *event)
{
    void *module;
    if (!look_up(all, &all->modules, event->frame.module, &module))
        return false;
    const char *path = module == no_text ? NULL : module, *function = event->frame.function;
    struct debug_names *names = entry_at(&all->debug_names, event->frame.module);
    const struct source_frames *frames = names ? debug_names_at(names, event->frame.offset) : NULL;
    if (frames && !*function)
        function = frames->each[frames->count - 1].function ?: "";
    return define(all, &all->frame_modules, event->frame.id, path) &&
           define(all, &all->source_frames, event->frame.id, frames) &&
           define(all, &all->frames, event->frame.id,
                  frame_name(function, path, event->frame.offset));
}

/* The innermost frame is always the server's own. */
static const char *site_extension(const struct definitions *all, const struct id_list *frames)
{
    if (frames->count < 2)
        return NULL;
    const char *server = entry_at(&all->frame_modules, frames->ids[0]);
    const char *module = entry_at(&all->frame_modules, frames->ids[1]);
    if (!server || !module || module == server)
        return NULL;
    g_autofree char *file = g_path_get_basename(module);
    return name_intern(g_strdelimit(file, ".", '\0'));
}

static void append_frame(GPtrArray *names, GArray *sources, const char *name, struct source source)
{
    g_ptr_array_add(names, (void *)name);
    g_array_append_val(sources, source);
}

static bool on_stack(struct definitions *all, const struct event *event)
{
    const struct id_list *ids = &event->stack.frames;
    g_autoptr(GPtrArray) names = g_ptr_array_sized_new(ids->count);
    g_autoptr(GArray) sources = g_array_sized_new(FALSE, FALSE, sizeof(struct source), ids->count);
    for (size_t i = 0; i < ids->count; i++) {
        void *name;
        if (!look_up(all, &all->frames, ids->ids[i], &name))
            return false;
        /* The first only names the lock's function: nothing may come between it and the site. */
        const struct source_frames *found = i ? entry_at(&all->source_frames, ids->ids[i]) : NULL;
        const struct source_frame *frame = found ? found->each : &(struct source_frame){0};
        for (; frame->source.is_inlined; frame++)
            append_frame(names, sources, frame->function, frame->source);
        append_frame(names, sources, name ?: name_intern(UNKNOWN_NAME), frame->source);
    }
    if (event->stack.truncated)
        append_frame(names, sources, name_intern(TRUNCATED_FRAME), (struct source){0});
    const struct call_stack *stack =
        stack_intern((const char **)names->pdata, (struct source *)sources->data, names->len);
    return define(all, &all->stack_extensions, event->stack.id, site_extension(all, ids)) &&
           define_recent(all, &all->stacks, event->stack.id, stack, NULL);
}

static bool on_query(struct definitions *all, const struct event *event)
{
    return define_recent(all, &all->queries, event->query.id, NULL,
                         name_intern_transient(event->query.text));
}

static bool on_target(struct definitions *all, const struct event *event)
{
    void **place = place_for(all, &all->targets, event->target.id);
    if (!place)
        return false;
    struct target target = target_named(&event->target, all->catalog);
    context_keep(&(struct context){.target = target});
    target_free(*place);
    *place = g_memdup2(&target, sizeof target);
    return true;
}

static bool on_context(struct definitions *all, const struct event *event)
{
    if (event->context.mode > MODE_UNTIL_FREE)
        return fail_damaged(all->error, "a wait is in mode %" PRIu64, event->context.mode);
    if (event->context.pid > UINT32_MAX)
        return fail_damaged(all->error, "a process has the id %" PRIu64, event->context.pid);
    void *defined_lock, *stack, *query, *target, **place;
    if (!look_up(all, &all->locks, event->context.lock, &defined_lock) ||
        !look_up(all, &all->stacks, event->context.stack, &stack) ||
        !look_up(all, &all->queries, event->context.query, &query) ||
        !look_up(all, &all->targets, event->context.target, &target))
        return false;
    place = place_for(all, &all->context_refs, event->context.id);
    if (!place)
        return false;
    struct context context = {
        .stack = use_recent(all, stack)->stack,
        .extension = entry_at(&all->stack_extensions, event->context.stack),
        .pid = event->context.pid,
        .host = all->host,
        .backend_type = name_intern(event->context.backend_type),
        .strategy = name_intern(event->context.strategy),
        .query = use_recent(all, query)->query,
        .query_id = (int64_t)event->context.query_id,
    };
    const struct defined_lock *lock = defined_lock;
    if (lock) {
        context.lock = lock->name;
        context.kind = kind_name(lock->kind);
        context.mode = mode_name(lock->kind, (enum lock_mode)event->context.mode);
    }
    if (target)
        context.target = *(const struct target *)target;
    target_set_session(&context.target, event->context.database, all->catalog);
    context_ref_release(*place);
    *place = context_ref_new(&context);
    return true;
}

bool definitions_add(struct definitions *all, const struct event *event, GError **error)
{
    static bool (*const handlers[EVENT_TYPES])(struct definitions *, const struct event *) = {
        [EVENT_LOCK] = on_lock,       [EVENT_MODULE] = on_module, [EVENT_FRAME] = on_frame,
        [EVENT_STACK] = on_stack,     [EVENT_QUERY] = on_query,   [EVENT_TARGET] = on_target,
        [EVENT_CONTEXT] = on_context,
    };
    all->error = error;
    context_sweep();
    return handlers[event->type](all, event);
}

/* Only contexts and targets have ids that are reused within a short time. */
void definitions_distrust(struct definitions *all)
{
    all->may_have_gaps = true;
    g_ptr_array_set_size(all->context_refs.entries, 0);
    g_ptr_array_set_size(all->targets.entries, 0);
}

struct defined_lock *definitions_lock(struct definitions *all, uint64_t id, GError **error)
{
    void *lock;
    all->error = error;
    return look_up(all, &all->locks, id, &lock) ? lock ?: &all->unknown_lock : NULL;
}

struct context_ref *definitions_context_ref(struct definitions *all, uint64_t context,
                                            GError **error)
{
    void *context_ref;
    all->error = error;
    return look_up(all, &all->context_refs, context, &context_ref)
               ? context_ref ?: all->unknown_context_ref
               : NULL;
}
