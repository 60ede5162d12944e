#include "tracer/snapshot/open_waits.h"

static GArray *holds_at(struct present *present, uint64_t address)
{
    GArray *holds = g_hash_table_lookup(present->holds_by_address, GSIZE_TO_POINTER(address));
    if (!holds) {
        holds = g_array_new(FALSE, FALSE, sizeof(struct hold));
        g_hash_table_insert(present->holds_by_address, GSIZE_TO_POINTER(address), holds);
    }
    return holds;
}

static void read_waits(struct present *present, const struct live *live, struct naming *naming)
{
    struct current_wait shown;
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        if (!live_current_wait(live, index, &shown) || shown.state != WAIT_OPEN)
            continue;
        bool is_spin = lock_kind_of(live->segment, shown.context.lock) == KIND_SPINLOCK;
        struct open_wait wait = {
            .raw = shown.context,
            .context = naming_wait(naming, &shown),
            .start_ns = shown.times.start_ns,
            .slot = index,
            .sequence = PEEK(shown.sequence),
            .is_spin = is_spin,
            .holds = holds_at(present, is_spin ? 0 : shown.context.target.address),
        };
        g_array_append_val(present->waits, wait);
    }
}

/*
 * Slots are read one after the other, and a lock is listed a moment before it is had. So a lock
 * that is changing hands can show holders that exclude each other, and then none is believed.
 */
static void drop_if_contradictory(GArray *holds)
{
    for (guint i = 0; holds->len > 1 && i < holds->len; i++)
        if (g_array_index(holds, struct hold, i).raw.mode == MODE_EXCLUSIVE)
            g_array_set_size(holds, 0);
}

static void read_holds(struct present *present, const struct live *live, struct naming *naming)
{
    g_autoptr(GArray) holders = holders_now(live);
    for (guint i = 0; i < holders->len; i++) {
        const struct holder *holder = &g_array_index(holders, struct holder, i);
        GArray *holds =
            g_hash_table_lookup(present->holds_by_address, GSIZE_TO_POINTER(holder->address));
        if (!holds || !holder->address)
            continue;
        struct hold hold = {*holder, naming_holder(naming, holder)};
        g_array_append_val(holds, hold);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, present->holds_by_address);
    for (void *holds; g_hash_table_iter_next(&each, NULL, &holds);)
        drop_if_contradictory(holds);
}

/* A spin may show each of its steps in the slot. */
static bool has_stirred(const struct open_wait *wait, uint64_t start_ns, uint32_t sequence)
{
    return start_ns != wait->start_ns || (!wait->is_spin && sequence != wait->sequence);
}

static bool is_among_holders(const struct open_wait *wait)
{
    for (guint i = 0; i < wait->holds->len; i++)
        if (g_array_index(wait->holds, struct hold, i).raw.pid == wait->raw.pid)
            return true;
    return false;
}

static int by_start(const void *left_wait, const void *right_wait)
{
    const struct open_wait *left = left_wait, *right = right_wait;
    if (left->start_ns != right->start_ns)
        return left->start_ns < right->start_ns ? -1 : 1;
    return (left->raw.pid > right->raw.pid) - (left->raw.pid < right->raw.pid);
}

struct present *present_read(const struct live *live, struct naming *naming)
{
    struct present *present = g_new(struct present, 1);
    present->waits = g_array_new(FALSE, FALSE, sizeof(struct open_wait));
    present->holds_by_address =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    read_waits(present, live, naming);
    uint64_t now = now_ns();
    if (present->waits->len)
        read_holds(present, live, naming);

    atomic_thread_fence(memory_order_acquire);
    for (guint i = 0; i < present->waits->len; i++) {
        struct open_wait *wait = wait_at(present, i);
        const struct current_wait *shown = &live->segment->spaces[wait->slot].slot.wait;
        wait->age_ns = now - MIN(now, wait->start_ns);
        wait->is_steady = shown->state != WAIT_NONE &&
                          !has_stirred(wait, shown->times.start_ns, PEEK(shown->sequence));
        /* It has got the lock meanwhile. */
        if (!wait->is_steady && is_among_holders(wait))
            wait->holds = holds_at(present, 0);
    }
    g_array_sort(present->waits, by_start);
    return present;
}

void present_free(struct present *present)
{
    g_array_unref(present->waits);
    g_hash_table_unref(present->holds_by_address);
    g_free(present);
}

const struct open_wait *present_find(const struct present *present, const struct open_wait *wait)
{
    guint index;
    return g_array_binary_search(present->waits, wait, by_start, &index) ? wait_at(present, index)
                                                                         : NULL;
}

void present_compare(struct present *present, const struct present *earlier)
{
    for (guint i = 0; i < present->waits->len; i++) {
        struct open_wait *wait = wait_at(present, i);
        const struct open_wait *before = present_find(earlier, wait);
        wait->is_lasting =
            wait->is_steady && before && !has_stirred(wait, before->start_ns, before->sequence);
    }
}

void present_doubt_holders(struct present *present)
{
    for (guint i = 0; i < present->waits->len; i++) {
        struct open_wait *wait = wait_at(present, i);
        wait->may_have_unseen_holder = !wait->is_spin && !wait->holds->len;
    }
}
