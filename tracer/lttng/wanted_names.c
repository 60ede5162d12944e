#include "tracer/lttng/wanted_names.h"

#include <string.h>

#include "preload/abi/hash.h"
#include "tracer/record/recorder.h"

static GHashTable *seen;
static struct relation_key keys[RELATION_KEY_LIMIT];
static size_t count, sent;

void wanted_names_add(struct relation_key key)
{
    if (!seen)
        seen = g_hash_table_new(NULL, NULL);
    if (count < RELATION_KEY_LIMIT &&
        g_hash_table_add(seen, GSIZE_TO_POINTER(hash_bytes(0, &key, sizeof key))))
        keys[count++] = key;
}

void wanted_names_send(bool is_last)
{
    while (sent < count) {
        struct recorder_message message = {.type = MESSAGE_NAMES};
        message.key_count = MIN(count - sent, G_N_ELEMENTS(message.keys));
        memcpy(message.keys, keys + sent, message.key_count * sizeof *keys);
        if (!recorder_send(&message, is_last))
            return;
        sent += message.key_count;
    }
}
