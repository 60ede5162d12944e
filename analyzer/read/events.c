#include "analyzer/read/events.h"

#include <stdlib.h>
#include <string.h>

#include "common/fail.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments name members. */
#define TYPE_OF(member)                                                                            \
    _Generic((struct event){0}.member, uint64_t: FIELD_NUMBER, const char *: FIELD_TEXT, struct id_list: FIELD_IDS)
#define NAMED_FIELD(name, member)                                                                  \
    {                                                                                              \
        name, TYPE_OF(member), offsetof(struct event, member)                                      \
    }
#define FIELD(event_name, name) NAMED_FIELD(#name, event_name.name)
#define DOING(name, doing) NAMED_FIELD(name, activity.ns[doing])
#define WAIT_FIELDS                                                                                \
    FIELD(wait, context), FIELD(wait, start_ns), FIELD(wait, wait_ns), FIELD(wait, sleep_ns)
/* NOLINTEND(bugprone-macro-parentheses) */

const struct event_layout event_layouts[EVENT_TYPES] = {
    [EVENT_BEGIN] = {"begin",
                     {FIELD(begin, format_version), FIELD(begin, recording), FIELD(begin, section),
                      FIELD(begin, host), FIELD(begin, server_version), FIELD(begin, cpus),
                      FIELD(begin, time_ns), FIELD(begin, unix_time_ns), FIELD(begin, threshold_ns),
                      FIELD(begin, cache_line_bytes), FIELD(begin, raw_queries)}},
    [EVENT_PROGRESS] = {"progress",
                        {FIELD(progress, time_ns), FIELD(progress, lost_waits),
                         FIELD(progress, lost_wait_ns), FIELD(progress, untracked_processes),
                         FIELD(progress, lost_releases), FIELD(progress, settled_ns),
                         FIELD(progress, open_since_ns), FIELD(progress, final)}},
    [EVENT_ACTIVITY] = {"activity",
                        {FIELD(activity, time_ns), DOING("cpu_ns", ACTIVITY_CPU),
                         DOING("lwlock_ns", ACTIVITY_LWLOCK),
                         DOING("spinlock_ns", ACTIVITY_SPINLOCK), DOING("lock_ns", ACTIVITY_LOCK),
                         DOING("io_ns", ACTIVITY_IO), DOING("other_ns", ACTIVITY_OTHER)}},
    [EVENT_LOCK] = {"lock", {FIELD(lock, id), FIELD(lock, kind), FIELD(lock, name)}},
    [EVENT_MODULE] = {"module", {FIELD(module, id), FIELD(module, path), FIELD(module, build_id)}},
    [EVENT_FRAME] = {"frame",
                     {FIELD(frame, id), FIELD(frame, module), FIELD(frame, offset),
                      FIELD(frame, function)}},
    [EVENT_STACK] = {"stack", {FIELD(stack, id), FIELD(stack, truncated), FIELD(stack, frames)}},
    [EVENT_QUERY] = {"query", {FIELD(query, id), FIELD(query, text)}},
    [EVENT_TARGET] = {"target",
                      {FIELD(target, id), FIELD(target.raw, address), FIELD(target.raw, partitions),
                       FIELD(target.raw, instance), FIELD(target.raw, object),
                       FIELD(target.raw, database), FIELD(target.raw, relation),
                       FIELD(target.raw, is_file), FIELD(target.raw, fork),
                       FIELD(target.raw, block)}},
    [EVENT_CONTEXT] = {"context",
                       {FIELD(context, id), FIELD(context, lock), FIELD(context, mode),
                        FIELD(context, stack), FIELD(context, pid), FIELD(context, backend_type),
                        FIELD(context, strategy), FIELD(context, target), FIELD(context, query),
                        FIELD(context, query_id), FIELD(context, database)}},
    [EVENT_WAIT] = {"wait", {WAIT_FIELDS}},
    [EVENT_QUEUED_WAIT] = {"queued_wait",
                           {WAIT_FIELDS, FIELD(wait, woken_ns), FIELD(wait, last_woken_ns),
                            FIELD(wait, beaten)}},
    [EVENT_UNFINISHED_WAIT] = {"unfinished_wait",
                               {WAIT_FIELDS, FIELD(wait, was_queued), FIELD(wait, may_go_on)}},
    [EVENT_RELEASE] = {"release",
                       {FIELD(release, context), FIELD(release, address), FIELD(release, time_ns)}},
    [EVENT_SHORT_WAITS] = {"short_waits",
                           {FIELD(short_waits, context), FIELD(short_waits, time_ns),
                            FIELD(short_waits, count), FIELD(short_waits, wait_ns)}},
    [EVENT_TOTALS] = {"totals",
                      {FIELD(totals, lock), FIELD(totals, waits), FIELD(totals, wait_ns),
                       FIELD(totals, acquisitions), FIELD(totals, hold_ns)}},
    [EVENT_STRATEGY] = {"strategy",
                        {FIELD(strategy, time_ns), FIELD(strategy, kind), FIELD(strategy, lock),
                         FIELD(strategy, name)}},
    [EVENT_CHECKPOINT] = {"checkpoint", {FIELD(checkpoint, start_ns), FIELD(checkpoint, end_ns)}},
    [EVENT_BLIND_SPOTS] = {"blind_spots", {FIELD(blind_spots, bits)}},
    [EVENT_BASELINE] = {"baseline", {FIELD(baseline, waits), FIELD(baseline, wait_ns)}},
    [EVENT_FAILURE] = {NULL, {FIELD(failure, message)}},
};

/* A bit for each field that is a point in time. */
static unsigned time_fields(const struct event_layout *layout)
{
    static const char *const names[] = {"time_ns",    "start_ns",      "end_ns",
                                        "settled_ns", "open_since_ns", NULL};
    unsigned bits = 0;
    for (size_t i = 0; layout->fields[i].name; i++)
        bits |= (unsigned)g_strv_contains(names, layout->fields[i].name) << i;
    return bits;
}

void event_shift(struct event *event, uint64_t shift_ns)
{
    static unsigned times[EVENT_TYPES];
    if (!times[EVENT_BEGIN])
        for (size_t type = 0; type < EVENT_TYPES; type++)
            times[type] = time_fields(&event_layouts[type]);
    for (unsigned bits = times[event->type]; bits; bits &= bits - 1) {
        uint64_t *ns = event_field(event, &event_layouts[event->type].fields[__builtin_ctz(bits)]);
        /* Zero means none, and the other clock may not reach back far enough. */
        if (*ns)
            *ns = MAX((int64_t)(*ns + shift_ns), 1);
    }
}

#define DAMAGED "it is damaged: "

char *damage_reason(const GError *error)
{
    if (!g_str_has_prefix(error->message, DAMAGED))
        return NULL;
    const char *reason = error->message + strlen(DAMAGED);
    return g_strndup(reason, strcspn(reason, "\n"));
}

bool fail_damaged(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(error,
                DAMAGED
                "%s" HINT
                "if it is a copy, copy the whole directory again; otherwise record a new one",
                reason);
}

/* The struct goes as it is, and after it what its pointers point to. */
void event_send(FILE *pipe, struct event *event)
{
    fwrite_unlocked(event, sizeof *event, 1, pipe);
    for (const struct field *field = event_layouts[event->type].fields; field->name; field++) {
        if (field->type == FIELD_TEXT) {
            const char *text = *(const char **)event_field(event, field);
            fwrite_unlocked(text, strlen(text) + 1, 1, pipe);
        } else if (field->type == FIELD_IDS) {
            const struct id_list *list = event_field(event, field);
            if (list->count)
                fwrite_unlocked(list->ids, sizeof *list->ids, list->count, pipe);
        }
    }
}

static bool receive_text(FILE *pipe, const char **text, char **bytes, size_t *size)
{
    ssize_t length = getdelim(bytes, size, '\0', pipe);
    *text = *bytes;
    return length > 0 && (*bytes)[length - 1] == '\0';
}

static bool receive_ids(FILE *pipe, struct id_list *list, char **bytes, size_t *size)
{
    if (list->count > EVENT_MAX_IDS)
        return false;
    *size = (list->count + 1) * sizeof *list->ids;
    *bytes = g_realloc(*bytes, *size);
    list->ids = (const void *)*bytes;
    return fread_unlocked(*bytes, sizeof *list->ids, list->count, pipe) == list->count;
}

bool event_receive(FILE *pipe, struct event *event, struct event_storage *storage)
{
    if (fread_unlocked(event, sizeof *event, 1, pipe) != 1 || event->type >= EVENT_TYPES)
        return false;
    const struct field *fields = event_layouts[event->type].fields;
    for (size_t i = 0; fields[i].name; i++) {
        void *place = event_field(event, &fields[i]);
        char **bytes = &storage->fields[i].bytes;
        size_t *size = &storage->fields[i].size;
        if (fields[i].type == FIELD_TEXT && !receive_text(pipe, place, bytes, size))
            return false;
        if (fields[i].type == FIELD_IDS && !receive_ids(pipe, place, bytes, size))
            return false;
    }
    return true;
}

void event_storage_clear(struct event_storage *storage)
{
    for (size_t i = 0; i < EVENT_MAX_FIELDS; i++)
        free(storage->fields[i].bytes);
    *storage = (struct event_storage){0};
}
