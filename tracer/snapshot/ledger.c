#include "tracer/snapshot/ledger.h"

#include <string.h>

#define READ_TRIES 5

struct account {
    uint64_t finished_ns[NAME_LIMIT];

    /* The last wait that was seen under way. */
    struct advance {
        uint32_t pid, lock;
        uint64_t start_ns, counted_ns;
        bool has_ended;
    } advance;
};

struct ledger {
    struct account *by_slot[SLOT_LIMIT];
};

struct ledger *ledger_new(void)
{
    return g_new0(struct ledger, 1);
}

void ledger_free(struct ledger *ledger)
{
    for (uint32_t index = 0; index < SLOT_LIMIT; index++)
        g_free(ledger->by_slot[index]);
    g_free(ledger);
}

/* A wait that ended between the two reads would be in both. Returns whether there is a wait. */
static bool read_slot(const struct live *live, uint32_t index, uint32_t locks,
                      struct current_wait *wait, uint64_t finished_ns[NAME_LIMIT])
{
    const struct slot *slot = &live->segment->spaces[index].slot;
    for (int tries = 0; tries < READ_TRIES; tries++) {
        bool is_waiting = live_current_wait(live, index, wait);
        for (uint32_t lock = 0; lock < locks; lock++)
            finished_ns[lock] = PEEK(slot->locks[lock].wait_ns);
        atomic_thread_fence(memory_order_acquire);
        if (!is_waiting || PEEK(wait->sequence) == PEEK(slot->wait.sequence))
            return is_waiting;
    }
    return false;
}

static void count_finished(struct account *account, uint32_t lock, uint64_t finished_ns,
                           uint64_t lost_ns[NAME_LIMIT])
{
    uint64_t grown_ns = finished_ns - MIN(finished_ns, account->finished_ns[lock]);
    struct advance *advance = &account->advance;
    if (grown_ns && lock == advance->lock && !advance->has_ended) {
        grown_ns -= MIN(grown_ns, advance->counted_ns);
        advance->has_ended = true;
    }
    account->finished_ns[lock] = finished_ns;
    lost_ns[lock] += grown_ns;
}

static void count_in_advance(struct advance *advance, const struct current_wait *wait, uint64_t now,
                             uint64_t lost_ns[NAME_LIMIT])
{
    uint64_t start_ns = wait->times.start_ns;
    if (start_ns != advance->start_ns)
        *advance = (struct advance){wait->context.pid, wait->context.lock, .start_ns = start_ns};
    uint64_t elapsed_ns = wait->state == WAIT_OPEN ? now - MIN(now, start_ns) : wait->times.wait_ns;
    /* A wait enters the counters just before it leaves the slot. */
    if (advance->has_ended || elapsed_ns < advance->counted_ns)
        return;
    lost_ns[advance->lock] += elapsed_ns - advance->counted_ns;
    advance->counted_ns = elapsed_ns;
}

void ledger_settle(struct ledger *ledger, const struct live *live, uint64_t now,
                   uint64_t lost_ns[NAME_LIMIT])
{
    memset(lost_ns, 0, NAME_LIMIT * sizeof *lost_ns);
    uint32_t locks = live_lock_count(live);
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        if (!ledger->by_slot[index])
            ledger->by_slot[index] = g_new0(struct account, 1);
        struct account *account = ledger->by_slot[index];
        uint32_t owner = PEEK(live->segment->owners[index]);
        struct current_wait wait;
        uint64_t finished_ns[NAME_LIMIT];
        bool is_waiting = read_slot(live, index, locks, &wait, finished_ns);
        for (uint32_t lock = 0; lock < locks; lock++)
            count_finished(account, lock, finished_ns[lock], lost_ns);
        /* The wait of a process that was killed never reaches the counters. */
        account->advance.has_ended |= owner != account->advance.pid;
        if (is_waiting)
            count_in_advance(&account->advance, &wait, now, lost_ns);
    }
}
