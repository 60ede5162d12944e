#include "preload/waits/ring_writer.h"

#include "preload/abi/hash.h"
#include "preload/process.h"

#define SENT_HASHES 512

static uint64_t send_once(const struct record_header *record, uint64_t hash)
{
    static uint64_t sent_marks[SENT_HASHES];
    uint64_t *sent = &sent_marks[(hash >> 1) % SENT_HASHES];
    uint64_t mark = hash ^ (uint64_t)PEEK(self.controls->generation) << 1;
    if (hash == 0 || *sent == mark)
        return hash;
    if (!ring_write(self.space, record, record->bytes))
        return 0;
    *sent = mark;
    return hash;
}

uint64_t ring_send_stack(struct stack_record *record)
{
    record->header = (struct record_header){RECORD_STACK, stack_record_bytes(record->stack.depth)};
    return send_once(&record->header, record->stack.hash);
}

uint64_t ring_send_query(const struct query_record *record)
{
    return send_once(&record->header, record->query.hash);
}

/* The recorder keeps a copy of this table, so a context is sent only when its entry changes. */
static bool send_context(const struct wait_context *context, uint32_t *place)
{
    static struct {
        uint32_t generation;
        struct wait_context context;
    } sent[RING_CONTEXTS];
    uint32_t generation = PEEK(self.controls->generation);
    *place = hash_word(context->stack ^ context->query, context->target.address) % RING_CONTEXTS;
    if (sent[*place].generation == generation &&
        same_bytes(&sent[*place].context, context, sizeof *context))
        return true;
    struct context_record record = {{RECORD_CONTEXT, sizeof record}, *place, *context};
    if (!ring_write(self.space, &record, sizeof record))
        return false;
    sent[*place].generation = generation;
    sent[*place].context = *context;
    return true;
}

void ring_count_lost(uint64_t waits, uint64_t wait_ns)
{
    BUMP(self.slot->ring.lost_waits, waits);
    BUMP(self.slot->ring.lost_wait_ns, wait_ns);
}

void ring_send_wait(const struct wait_context *context, struct wait_record *record)
{
    record->header = (struct record_header){RECORD_WAIT, sizeof *record};
    if (send_context(context, &record->context) && ring_write(self.space, record, sizeof *record))
        return;
    ring_count_lost((record->times.wait_ns != 0) + record->short_count,
                    record->times.wait_ns + record->short_ns);
}

void ring_send_release(const struct wait_context *context, struct release_record *record)
{
    record->header = (struct record_header){RECORD_RELEASE, sizeof *record};
    if (!send_context(context, &record->context) || !ring_write(self.space, record, sizeof *record))
        BUMP(self.slot->ring.lost_releases, 1);
}
