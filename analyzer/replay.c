#include "analyzer/replay.h"

#include <inttypes.h>

#include "common/fail.h"

struct lock {
    const char *name;
    enum schema_kind kind;
    uint64_t exact_waits, exact_wait_ns;
};

/* What the ids of one kind of definition stand for. An entry is NULL until it is defined. */
struct table {
    const char *noun;
    GPtrArray *entries;
};

struct replay {
    struct profile *profile;
    struct overview *overview;
    struct table locks, modules, frames, stacks;
    struct table rows; /* by context id */
    struct lock unknown_lock;
    bool has_begun;
    uint64_t begin_ns;
    uint64_t ring_lost_waits, discarded_events;
    GError **error;
};

/* Stand in the tables for what is defined, but empty. */
static const struct call_stack no_stack;
static const char no_path[] = "";

struct replay *replay_new(struct profile *profile)
{
    struct replay replay = {
        .profile = profile,
        .overview = &profile->overview,
        .locks = {"lock", g_ptr_array_new_with_free_func(g_free)},
        .modules = {"module", g_ptr_array_new()},
        .frames = {"frame", g_ptr_array_new()},
        .stacks = {"stack", g_ptr_array_new()},
        .rows = {"context", g_ptr_array_new()},
    };
    return g_memdup2(&replay, sizeof replay);
}

void replay_free(struct replay *replay)
{
    g_ptr_array_unref(replay->locks.entries);
    g_ptr_array_unref(replay->modules.entries);
    g_ptr_array_unref(replay->frames.entries);
    g_ptr_array_unref(replay->stacks.entries);
    g_ptr_array_unref(replay->rows.entries);
    g_free(replay);
}

/* Where the definition of an id goes; NULL if there can be no such id. */
static void **place_for(struct replay *replay, struct table *table, uint64_t id)
{
    if (id == 0 || id >= SCHEMA_ID_LIMIT) {
        fail_damaged(replay->error, "it defines %s %" PRIu64 ", which is out of range", table->noun,
                     id);
        return NULL;
    }
    if (id >= table->entries->len)
        g_ptr_array_set_size(table->entries, (int)id + 1);
    return &table->entries->pdata[id];
}

static bool define(struct replay *replay, struct table *table, uint64_t id, const void *meaning)
{
    void **place = place_for(replay, table, id);
    if (place)
        *place = (void *)meaning;
    return place != NULL;
}

/* *meaning is NULL for unknown: id 0, or one whose definition LTTng may have dropped. */
static bool look_up(struct replay *replay, const struct table *table, uint64_t id, void **meaning)
{
    *meaning = id < table->entries->len ? table->entries->pdata[id] : NULL;
    if (*meaning || id == 0 || (replay->overview->lttng_losses && id < SCHEMA_ID_LIMIT))
        return true;
    return fail_damaged(replay->error, "it uses %s %" PRIu64 " without defining it", table->noun,
                        id);
}

/* Numbers that end in a report must fit JSON's signed integers. */
static bool check_size(struct replay *replay, bool fits)
{
    return fits || fail_damaged(replay->error, "it holds an impossible count or time");
}

static bool add_checked(struct replay *replay, uint64_t *sum, uint64_t more)
{
    return check_size(replay, g_uint64_checked_add(sum, *sum, more) && *sum <= INT64_MAX);
}

static bool reach_time(struct replay *replay, uint64_t time_ns)
{
    if (time_ns > replay->begin_ns)
        replay->overview->duration_ns =
            MAX(replay->overview->duration_ns, time_ns - replay->begin_ns);
    return check_size(replay, time_ns <= INT64_MAX);
}

static bool count_lost(struct replay *replay)
{
    replay->overview->lost_waits = replay->discarded_events;
    return add_checked(replay, &replay->overview->lost_waits, replay->ring_lost_waits);
}

static bool on_begin(struct replay *replay, const struct event *event)
{
    if (replay->has_begun)
        return fail_damaged(replay->error, "it begins twice");
    replay->has_begun = true;
    replay->begin_ns = event->begin.time_ns;
    struct overview *overview = replay->overview;
    overview->host = name_intern(event->begin.host);
    overview->server_version = name_intern(event->begin.server_version);
    return add_checked(replay, &overview->cpus, event->begin.cpus) &&
           add_checked(replay, &overview->unix_time_ns, event->begin.unix_time_ns) &&
           add_checked(replay, &overview->threshold_ns, event->begin.threshold_ns);
}

static bool on_progress(struct replay *replay, const struct event *event)
{
    struct overview *overview = replay->overview;
    overview->complete = event->progress.final;
    overview->lost_wait_ns = event->progress.lost_wait_ns;
    overview->untracked_processes = event->progress.untracked_processes;
    replay->ring_lost_waits = event->progress.lost_waits;
    return check_size(replay,
                      MAX(overview->lost_wait_ns, overview->untracked_processes) <= INT64_MAX) &&
           count_lost(replay) && reach_time(replay, event->progress.time_ns);
}

/* A context's new definition may be among the dropped, and its waits would go to the old row. */
static bool on_discarded(struct replay *replay, const struct event *event)
{
    replay->overview->lttng_losses += event->discarded.count > 0;
    g_ptr_array_set_size(replay->rows.entries, 0);
    return add_checked(replay, &replay->discarded_events, event->discarded.count) &&
           count_lost(replay);
}

static bool on_lock(struct replay *replay, const struct event *event)
{
    if (event->lock.kind > SCHEMA_SPINLOCK)
        return fail_damaged(replay->error, "a lock is of kind %" PRIu64, event->lock.kind);
    void **place = place_for(replay, &replay->locks, event->lock.id);
    if (!place)
        return false;
    struct lock defined = {.name = name_intern(event->lock.name),
                           .kind = (enum schema_kind)event->lock.kind};
    struct lock *lock = *place;
    /* A lock that is only defined again keeps its totals, for the next ones to replace. */
    if (!lock)
        *place = g_memdup2(&defined, sizeof defined);
    else if (lock->name != defined.name || lock->kind != defined.kind)
        *lock = defined;
    return true;
}

static bool on_module(struct replay *replay, const struct event *event)
{
    return define(replay, &replay->modules, event->module.id,
                  name_intern(event->module.path) ?: no_path);
}

static bool on_frame(struct replay *replay, const struct event *event)
{
    void *module;
    return look_up(replay, &replay->modules, event->frame.module, &module) &&
           define(replay, &replay->frames, event->frame.id,
                  frame_name(event->frame.function, module == no_path ? NULL : module,
                             event->frame.offset));
}

static bool on_stack(struct replay *replay, const struct event *event)
{
    size_t depth = event->stack.frames.count;
    g_autofree const char **names = g_new(const char *, depth + 1);
    for (size_t i = 0; i < depth; i++) {
        void *name;
        if (!look_up(replay, &replay->frames, event->stack.frames.ids[i], &name))
            return false;
        names[i] = name ?: name_intern(UNKNOWN_NAME);
    }
    if (event->stack.truncated)
        names[depth++] = name_intern(TRUNCATED_FRAME);
    return define(replay, &replay->stacks, event->stack.id,
                  stack_intern(names, depth) ?: &no_stack);
}

static bool on_context(struct replay *replay, const struct event *event)
{
    if (event->context.mode > SCHEMA_UNTIL_FREE)
        return fail_damaged(replay->error, "a wait is in mode %" PRIu64, event->context.mode);
    void *defined_lock, *stack;
    if (!look_up(replay, &replay->locks, event->context.lock, &defined_lock) ||
        !look_up(replay, &replay->stacks, event->context.stack, &stack) ||
        !check_size(replay, event->context.pid <= UINT32_MAX))
        return false;
    struct context context = {
        .stack = stack == &no_stack ? NULL : stack,
        .pid = event->context.pid,
        .backend_type = name_intern(event->context.backend_type),
        .strategy = name_intern(event->context.strategy),
    };
    const struct lock *lock = defined_lock;
    if (lock) {
        context.lock = lock->name;
        context.kind = kind_name(lock->kind);
        context.mode = mode_name(lock->kind, (enum schema_mode)event->context.mode);
    }
    return define(replay, &replay->rows, event->context.id, profile_row(replay->profile, &context));
}

static bool add_waits(struct replay *replay, uint64_t context, uint64_t count, uint64_t wait_ns,
                      uint64_t sleep_ns)
{
    void *row;
    if (!look_up(replay, &replay->rows, context, &row))
        return false;
    if (!row)
        row = profile_row(replay->profile, &(struct context){0});
    return check_size(replay,
                      count > 0 && profile_add(replay->profile, row, count, wait_ns, sleep_ns));
}

static bool on_wait(struct replay *replay, const struct event *event)
{
    uint64_t end_ns = event->wait.start_ns;
    return add_checked(replay, &end_ns, event->wait.wait_ns) && reach_time(replay, end_ns) &&
           add_waits(replay, event->wait.context, 1, event->wait.wait_ns, event->wait.sleep_ns);
}

static bool on_short_waits(struct replay *replay, const struct event *event)
{
    if (event->short_waits.count == 0 && event->short_waits.wait_ns == 0)
        return true;
    return reach_time(replay, event->short_waits.time_ns) &&
           add_waits(replay, event->short_waits.context, event->short_waits.count,
                     event->short_waits.wait_ns, 0);
}

static bool on_totals(struct replay *replay, const struct event *event)
{
    void *defined_lock;
    if (!look_up(replay, &replay->locks, event->totals.lock, &defined_lock))
        return false;
    struct lock *lock = defined_lock ?: &replay->unknown_lock;
    struct overview *overview = replay->overview;
    overview->has_exact = true;
    overview->exact_waits -= lock->exact_waits;
    overview->exact_wait_ns -= lock->exact_wait_ns;
    lock->exact_waits = event->totals.waits;
    lock->exact_wait_ns = event->totals.wait_ns;
    return add_checked(replay, &overview->exact_waits, lock->exact_waits) &&
           add_checked(replay, &overview->exact_wait_ns, lock->exact_wait_ns);
}

static bool on_strategy(struct replay *replay, const struct event *event)
{
    void *defined_lock;
    if (!look_up(replay, &replay->locks, event->strategy.lock, &defined_lock) ||
        !reach_time(replay, event->strategy.time_ns))
        return false;
    const struct lock *lock = defined_lock;
    struct strategy_mark mark = {
        .after_ns = event->strategy.time_ns - MIN(event->strategy.time_ns, replay->begin_ns),
        .kind =
            kind_name(event->strategy.kind == SCHEMA_SPINLOCK ? SCHEMA_SPINLOCK : SCHEMA_LWLOCK),
        .lock = lock ? lock->name : NULL,
        .strategy = name_intern(event->strategy.name) ?: name_intern(UNKNOWN_NAME),
    };
    g_array_append_val(replay->profile->strategy_marks, mark);
    return true;
}

static bool on_failure(struct replay *replay, const struct event *event)
{
    return fail(replay->error, "%s", event->failure.message);
}

static bool on_end(struct replay *replay, G_GNUC_UNUSED const struct event *event)
{
    /* A whole trace has totals for every lock that was waited for. */
    replay->overview->has_exact |= replay->overview->complete && replay->profile->waits == 0 &&
                                   replay->overview->lost_waits == 0;
    return replay->has_begun || fail_damaged(replay->error, "it holds no events");
}

bool replay_event(struct replay *replay, const struct event *event, GError **error)
{
    static bool (*const handlers[EVENT_TYPES])(struct replay *, const struct event *) = {
        [EVENT_BEGIN] = on_begin,
        [EVENT_PROGRESS] = on_progress,
        [EVENT_LOCK] = on_lock,
        [EVENT_MODULE] = on_module,
        [EVENT_FRAME] = on_frame,
        [EVENT_STACK] = on_stack,
        [EVENT_CONTEXT] = on_context,
        [EVENT_WAIT] = on_wait,
        [EVENT_SHORT_WAITS] = on_short_waits,
        [EVENT_TOTALS] = on_totals,
        [EVENT_STRATEGY] = on_strategy,
        [EVENT_DISCARDED] = on_discarded,
        [EVENT_FAILURE] = on_failure,
        [EVENT_END] = on_end,
    };
    replay->error = error;
    return handlers[event->type](replay, event);
}
