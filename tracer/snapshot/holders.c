#include "tracer/snapshot/holders.h"

#include <string.h>

#define READ_TRIES 100

static void add_holds(GArray *holders, const struct live *live, uint32_t index)
{
    const struct slot *slot = &live->segment->spaces[index].slot;
    struct held_lock entries[G_N_ELEMENTS(slot->held.entries)];
    for (int tries = 0; tries < READ_TRIES; tries++) {
        uint32_t pid = PEEK(live->segment->owners[index]);
        uint64_t top = atomic_load_explicit(&slot->held.top, memory_order_acquire);
        uint8_t count = top;
        if (!pid || !count)
            return;
        struct current_wait wait;
        memcpy(entries, slot->held.entries, (count + 1) * sizeof *entries);
        bool is_waiting = live_current_wait(live, index, &wait) && wait.state == WAIT_OPEN;
        atomic_thread_fence(memory_order_acquire);
        if (top != PEEK(slot->held.top))
            continue;
        /* A lock enters the list when it is asked for. */
        count -= is_waiting && wait.context.target.address == entries[count].address;
        for (int place = 1; place <= count; place++) {
            struct holder holder = {entries[place].address, entries[place].site_and_mode / 2,
                                    entries[place].site_and_mode % 2, pid,
                                    PEEK(slot->backend_type)};
            g_array_append_val(holders, holder);
        }
        return;
    }
}

GArray *holders_now(const struct live *live)
{
    GArray *holders = g_array_new(FALSE, FALSE, sizeof(struct holder));
    if (PEEK(live->segment->blind_spots) & BLIND_LWLOCK_HOLDS)
        return holders;
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++)
        add_holds(holders, live, index);
    return holders;
}

bool holder_blocks(const struct holder *holder, const struct wait_context *waiter)
{
    return holder->address == waiter->target.address &&
           (holder->mode == MODE_EXCLUSIVE || waiter->mode == MODE_EXCLUSIVE);
}
