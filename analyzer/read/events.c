#include "analyzer/read/events.h"

#include <stdlib.h>
#include <string.h>

#include "common/fail.h"

const struct event_layout event_layouts[EVENT_TYPES] = {
#define EVENT(TYPE, name, required, fields) [EVENT_##TYPE] = {#name, required, {fields}},
#define NUMBER(bits, name) {#name, FIELD_NUMBER},
#define TIME(name) {#name, FIELD_TIME},
#define TEXT(name) {#name, FIELD_TEXT},
#define IDS(name) {#name, FIELD_IDS},
#include "tracer/event_table.h"
    [EVENT_FAILURE] = {.fields = {{"message", FIELD_TEXT}}},
};

void event_shift(struct event *event, uint64_t shift_ns)
{
    const struct field *fields = event_layouts[event->type].fields;
    for (size_t i = 0; fields[i].name; i++) {
        uint64_t *ns = event_field(event, i);
        /* Zero means none, and the other clock may not reach back far enough. */
        if (fields[i].type == FIELD_TIME && *ns)
            *ns = MAX((int64_t)(*ns + shift_ns), 1);
    }
}

#define DAMAGED "it is damaged: "
#define FAILURE_DAMAGED 1 /* the code of such an error */

char *damage_reason(const GError *error)
{
    if (error->code != FAILURE_DAMAGED)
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
    fail(error,
         DAMAGED "%s" HINT
                 "if it is a copy, copy the whole directory again; otherwise record a new one",
         reason);
    if (error)
        (*error)->code = FAILURE_DAMAGED;
    return false;
}

/* The struct goes as it is, and after it what its pointers point to. */
void event_send(FILE *pipe, struct event *event)
{
    fwrite_unlocked(event, sizeof *event, 1, pipe);
    const struct field *fields = event_layouts[event->type].fields;
    for (size_t i = 0; fields[i].name; i++) {
        if (fields[i].type == FIELD_TEXT) {
            const char *text = *(const char **)event_field(event, i);
            fwrite_unlocked(text, strlen(text) + 1, 1, pipe);
        } else if (fields[i].type == FIELD_IDS) {
            const struct id_list *list = event_field(event, i);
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
        void *place = event_field(event, i);
        char **bytes = &storage->fields[i].bytes;
        size_t *size = &storage->fields[i].size;
        if (fields[i].type == FIELD_TEXT && !receive_text(pipe, place, bytes, size))
            return false;
        if (fields[i].type == FIELD_IDS && !receive_ids(pipe, place, bytes, size))
            return false;
    }
    return true;
}

void event_storage_free(struct event_storage *storage)
{
    for (size_t i = 0; i < EVENT_MAX_FIELDS; i++)
        free(storage->fields[i].bytes);
}
