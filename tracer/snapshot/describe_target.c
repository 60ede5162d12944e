#include "tracer/snapshot/describe_target.h"

#include <inttypes.h>

/* A partitioned hash table starts with this many spinlocks, one for each list of free entries. */
#define FREELISTS 32
#define FREELIST_BYTES 24

/* No later structure shows where the entries of the last table end. */
#define LAST_HASH_BYTES (64 << 20)

/* PostgreSQL's LockTagType, in its order. */
enum { TAG_RELATION, TAG_EXTEND, TAG_PAGE = 3, TAG_TUPLE, TAG_OBJECT = 8, TAG_ADVISORY = 10 };
static const char *const tag_names[] = {
    "relation",   "extend",    "frozenid", "page",     "tuple",    "transactionid",
    "virtualxid", "spectoken", "object",   "userlock", "advisory", "applytransaction",
};

/* As pg_locks has it, but without the numbers of transactions and tuples, which never repeat. */
static void describe_lock_tag(const struct lock_tag *tag, struct target_description *description)
{
    const uint32_t *fields = tag->fields;
    char *object = description->object;
    g_strlcpy(object, tag->type < G_N_ELEMENTS(tag_names) ? tag_names[tag->type] : "",
              sizeof description->object);
    switch (tag->type) {
    case TAG_PAGE:
    case TAG_TUPLE:
        description->block = fields[2];
        G_GNUC_FALLTHROUGH;
    case TAG_RELATION:
    case TAG_EXTEND:
        description->database = fields[0];
        description->relation = fields[1];
        break;
    case TAG_OBJECT:
        g_snprintf(object, sizeof description->object, "object %u of class %u", fields[2],
                   fields[1]);
        break;
    case TAG_ADVISORY:
        if (tag->last_field == 1)
            g_snprintf(object, sizeof description->object, "advisory %" PRId64,
                       (int64_t)((uint64_t)fields[1] << 32 | fields[2]));
        else
            g_snprintf(object, sizeof description->object, "advisory %d, %d", (int32_t)fields[1],
                       (int32_t)fields[2]);
        break;
    default:
        break;
    }
}

/* PostgreSQL allocates in order, and a hash table's entries come straight after its header. */
static void describe_address(const struct live *live, const struct wait_target *target, char *out,
                             size_t size)
{
    uint64_t address = target->address;
    struct structure nearest = {0};
    uint32_t nearest_id = 0;
    uint64_t end = 0;
    for (uint32_t id = 1; id < NAME_LIMIT; id++) {
        struct structure structure = live->segment->structures[id];
        end = MAX(end, structure.start + structure.bytes);
        if (structure.start <= address && structure.start > nearest.start) {
            nearest = structure;
            nearest_id = id;
        }
    }
    g_autofree char *name = live_name(&live->segment->labels, nearest_id, NULL);
    uint64_t offset = address - nearest.start;
    if (name && nearest.is_hash && offset < FREELISTS * FREELIST_BYTES &&
        offset % FREELIST_BYTES == 0)
        g_snprintf(out, size, "freelist %" PRIu64 " of \"%s\"", offset / FREELIST_BYTES, name);
    else if (name && offset < nearest.bytes)
        g_snprintf(out, size, "\"%s\" +%" PRIu64, name, offset);
    else if (target->partitions)
        *out = '\0';
    else if (name && (address < end || (nearest.is_hash && offset < LAST_HASH_BYTES)))
        g_snprintf(out, size, "%s \"%s\" +%" PRIu64, nearest.is_hash ? "entry of" : "after", name,
                   offset);
    else
        g_snprintf(out, size, "at 0x%" PRIx64, address);
}

struct target_description target_describe(const struct live *live, const struct wait_target *target)
{
    struct target_description description = {.block = SCHEMA_NO_BLOCK};
    if (target->type == TARGET_BUFFER) {
        description.database = target->buffer.database;
        description.relation = target->buffer.file;
        description.is_file = true;
        description.fork = target->buffer.fork;
        description.block = target->buffer.block;
        return description;
    }
    if (target->type == TARGET_LOCK_TAG)
        describe_lock_tag(&target->lock_tag, &description);
    if (target->partitions > 1)
        g_snprintf(description.instance, sizeof description.instance, "partition %u",
                   target->partition);
    else if (target->address)
        describe_address(live, target, description.instance, sizeof description.instance);
    return description;
}
