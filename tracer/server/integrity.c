#include "tracer/server/integrity.h"

#include <string.h>

#include "common/fail.h"
#include "preload/abi/hash.h"

#define LARGEST_PID (1 << 22)

bool fail_corrupted(GError **error)
{
    return fail(error, "the server's segment is corrupted: something has written over it" HINT
                       "the server is unharmed. `pg_lockscope detach` idles the library, and a "
                       "restart makes a new segment");
}

static bool names_are_intact(const struct name_table *table)
{
    for (uint32_t id = 1; id < NAME_LIMIT; id++) {
        uint64_t tag;
        g_autofree char *text = live_name(table, id, &tag);
        if (text && hash_bytes(tag, text, strlen(text)) != PEEK(table->hashes[id]))
            return false;
    }
    return true;
}

static bool header_is_intact(const struct live *live)
{
    const struct segment *segment = live->segment;
    uint8_t flags = PEEK(segment->active) | segment->was_attached |
                    PEEK(segment->controls.raw_queries) | PEEK(segment->controls.is_inert);
    for (uint32_t index = 0; index < live->slot_count; index++)
        if ((uint32_t)PEEK(segment->owners[index]) > LARGEST_PID)
            return false;
    return flags <= 1 && segment->slot_count == live->slot_count &&
           PEEK(segment->slots_allocated) <= live->slot_count &&
           PEEK(segment->untracked_processes) <= UINT32_MAX &&
           (PEEK(segment->checkpoint_start_ns) | PEEK(segment->checkpoint_end_ns)) <= INT64_MAX &&
           names_are_intact(&segment->locks) && names_are_intact(&segment->labels);
}

/* A slot has one owner at a time, so no count or time in it can outrun the clock. */
static bool slot_is_intact(const struct slot *slot, uint32_t lock_count, uint64_t now)
{
    uint64_t largest = MAX(PEEK(slot->ring.lost_waits), PEEK(slot->ring.lost_wait_ns));
    largest = MAX(largest, PEEK(slot->ring.lost_releases));
    for (const struct lock_totals *own = slot->locks; own < slot->locks + lock_count; own++) {
        uint64_t waits = PEEK(own->waits), wait_ns = PEEK(own->wait_ns);
        largest = MAX(largest, MAX(waits, wait_ns));
    }
    return largest <= now && PEEK(slot->ring.allocated) <= 1 && slot->wait.state <= WAIT_PARKED;
}

bool integrity_check(const struct live *live, GError **error)
{
    if (!live->segment)
        return true;
    bool is_intact = header_is_intact(live);
    uint32_t lock_count = live_lock_count(live);
    uint64_t now = now_ns();
    for (uint32_t index = 0, slots = live_slots(live); is_intact && index < slots; index++)
        is_intact = slot_is_intact(&live->segment->spaces[index].slot, lock_count, now);
    return is_intact || fail_corrupted(error);
}
