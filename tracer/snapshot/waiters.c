#include "tracer/snapshot/waiters.h"

#include <string.h>

#define READ_TRIES 100

/* Adds what one process holds to the lists of the locks that somebody waits for. */
static void add_holds(GHashTable *holders_by_address, const struct live *live, uint32_t index)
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
            GArray *holders =
                g_hash_table_lookup(holders_by_address, GSIZE_TO_POINTER(entries[place].address));
            struct holder holder = {entries[place].site_and_mode / 2,
                                    entries[place].site_and_mode % 2, pid,
                                    PEEK(slot->backend_type)};
            if (holders && entries[place].address)
                g_array_append_val(holders, holder);
        }
        return;
    }
}

/*
 * Slots are read one after the other, and a lock is listed a moment before it is had. So a lock
 * that is changing hands can show holders that exclude each other, and then none is believed.
 */
static void drop_if_contradictory(G_GNUC_UNUSED void *address, void *list, G_GNUC_UNUSED void *data)
{
    GArray *holders = list;
    for (guint i = 0; holders->len > 1 && i < holders->len; i++)
        if (g_array_index(holders, struct holder, i).mode == MODE_EXCLUSIVE)
            g_array_set_size(holders, 0);
}

/* Address 0 stands for every lock whose holders cannot be seen. */
static void point_to_holders(struct waiter *waiter, GHashTable *by_address, uint64_t address)
{
    GArray *holders = g_hash_table_lookup(by_address, GSIZE_TO_POINTER(address));
    if (!holders) {
        holders = g_array_new(FALSE, FALSE, sizeof(struct holder));
        g_hash_table_insert(by_address, GSIZE_TO_POINTER(address), holders);
    }
    g_clear_pointer(&waiter->holders, g_array_unref);
    waiter->holders = g_array_ref(holders);
}

static const struct wait_kind_info *kind_of(const struct live *live, const struct waiter *waiter)
{
    return &wait_kinds[lock_kind_of(live->segment, waiter->wait.context.lock)];
}

static void check_steadiness(const struct live *live, struct waiter *waiter, GHashTable *by_address)
{
    const struct current_wait *now = &live->segment->spaces[waiter->slot].slot.wait;
    /* A spin may show each of its steps in the slot. */
    waiter->is_steady =
        now->state != WAIT_NONE && now->times.start_ns == waiter->wait.times.start_ns &&
        (kind_of(live, waiter)->spins || PEEK(now->sequence) == PEEK(waiter->wait.sequence));
    for (guint i = 0; !waiter->is_steady && i < waiter->holders->len; i++)
        if (g_array_index(waiter->holders, struct holder, i).pid == waiter->wait.context.pid)
            point_to_holders(waiter, by_address, 0); /* it has got the lock meanwhile */
}

static void waiter_clear(void *waiter)
{
    g_array_unref(((struct waiter *)waiter)->holders);
}

GArray *waiters_read(const struct live *live, uint64_t least_age_ns, uint64_t *time_ns)
{
    GArray *waiters = g_array_new(FALSE, FALSE, sizeof(struct waiter));
    g_array_set_clear_func(waiters, waiter_clear);
    g_autoptr(GHashTable) by_address =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    uint32_t slots = live_slots(live);
    uint64_t now = now_ns();
    for (struct waiter waiter = {0}; waiter.slot < slots; waiter.slot++, waiter.holders = NULL) {
        if (!live_current_wait(live, waiter.slot, &waiter.wait) ||
            (least_age_ns && waiter.wait.times.start_ns + least_age_ns >= now))
            continue;
        bool has_holders = waiter.wait.state == WAIT_OPEN && kind_of(live, &waiter)->has_holders;
        point_to_holders(&waiter, by_address, has_holders ? waiter.wait.context.target.address : 0);
        g_array_append_val(waiters, waiter);
    }
    *time_ns = now_ns();

    bool sees_holds = !(PEEK(live->segment->blind_spots) & BLIND_LWLOCK_HOLDS);
    for (uint32_t index = 0; waiters->len && sees_holds && index < slots; index++)
        add_holds(by_address, live, index);
    g_hash_table_foreach(by_address, drop_if_contradictory, NULL);
    atomic_thread_fence(memory_order_acquire);
    for (guint i = 0; i < waiters->len; i++)
        check_steadiness(live, &g_array_index(waiters, struct waiter, i), by_address);
    return waiters;
}
