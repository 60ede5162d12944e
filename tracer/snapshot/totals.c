#include "tracer/snapshot/totals.h"

#include <string.h>

#define READ_TRIES 5

void live_totals(const struct live *live, struct wait_totals totals[NAME_LIMIT])
{
    memset(totals, 0, NAME_LIMIT * sizeof *totals);
    uint32_t lock_count = live_lock_count(live);
    bool sees_holds = !(PEEK(live->segment->blind_spots) & BLIND_LWLOCK_HOLDS);
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        const struct slot *slot = &live->segment->spaces[index].slot;
        const struct lock_totals *own = slot->locks;
        for (uint32_t lock = 0; lock < lock_count; lock++) {
            totals[lock].waits += PEEK(own[lock].waits);
            totals[lock].wait_ns += PEEK(own[lock].wait_ns);
            if (!sees_holds)
                continue;
            totals[lock].acquisitions += PEEK(slot->held.acquisitions[lock]) & ACQUISITION;
            totals[lock].weighted_hold_ns += PEEK(own[lock].holds.weighted_ns);
            totals[lock].hold_weight += PEEK(own[lock].holds.weight);
        }
        struct current_wait wait;
        if (live_current_wait(live, index, &wait) && wait.state == WAIT_PARKED) {
            totals[wait.context.lock].waits++;
            totals[wait.context.lock].wait_ns += wait.times.wait_ns;
        }
    }
}

static uint64_t growth(uint64_t now, uint64_t earlier)
{
    return now - MIN(now, earlier);
}

/* Totals can step back: a parked wait that goes on drops out until it ends, and holds drop out for
 * good once some are found to be unseen. */
struct wait_totals wait_totals_since(struct wait_totals now, struct wait_totals earlier)
{
    return (struct wait_totals){growth(now.waits, earlier.waits),
                                growth(now.wait_ns, earlier.wait_ns),
                                growth(now.acquisitions, earlier.acquisitions),
                                growth(now.weighted_hold_ns, earlier.weighted_hold_ns),
                                growth(now.hold_weight, earlier.hold_weight)};
}

struct wait_totals wait_totals_sum(const struct wait_totals totals[NAME_LIMIT])
{
    struct wait_totals sum = {0};
    for (uint32_t lock = 0; lock < NAME_LIMIT; lock++) {
        sum.waits += totals[lock].waits;
        sum.wait_ns += totals[lock].wait_ns;
    }
    return sum;
}

uint64_t wait_totals_mean_hold_ns(struct wait_totals totals)
{
    return totals.hold_weight ? totals.weighted_hold_ns / totals.hold_weight : 0;
}

/* How much of one slot's waiting has been reported. */
struct slot_progress {
    uint64_t finished_ns[NAME_LIMIT];

    /* The last wait that was seen under way. */
    struct advance {
        uint32_t pid, lock;
        uint64_t start_ns, counted_ns;
        bool has_ended;
    } advance;
};

struct time_lost {
    struct slot_progress *by_slot[SLOT_LIMIT];
};

struct time_lost *time_lost_new(void)
{
    return g_new0(struct time_lost, 1);
}

void time_lost_free(struct time_lost *time_lost)
{
    for (uint32_t index = 0; index < SLOT_LIMIT; index++)
        g_free(time_lost->by_slot[index]);
    g_free(time_lost);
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

static void count_finished(struct slot_progress *progress, uint32_t lock, uint64_t finished_ns,
                           uint64_t lost_ns[NAME_LIMIT])
{
    uint64_t grown_ns = finished_ns - MIN(finished_ns, progress->finished_ns[lock]);
    struct advance *advance = &progress->advance;
    if (grown_ns && lock == advance->lock && !advance->has_ended) {
        grown_ns -= MIN(grown_ns, advance->counted_ns);
        advance->has_ended = true;
    }
    progress->finished_ns[lock] = finished_ns;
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

void time_lost_read(struct time_lost *time_lost, const struct live *live, uint64_t now,
                    uint64_t lost_ns[NAME_LIMIT])
{
    memset(lost_ns, 0, NAME_LIMIT * sizeof *lost_ns);
    uint32_t locks = live_lock_count(live);
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        if (!time_lost->by_slot[index])
            time_lost->by_slot[index] = g_new0(struct slot_progress, 1);
        struct slot_progress *progress = time_lost->by_slot[index];
        uint32_t owner = PEEK(live->segment->owners[index]);
        struct current_wait wait;
        uint64_t finished_ns[NAME_LIMIT];
        bool is_waiting = read_slot(live, index, locks, &wait, finished_ns);
        for (uint32_t lock = 0; lock < locks; lock++)
            count_finished(progress, lock, finished_ns[lock], lost_ns);
        /* The wait of a process that was killed never reaches the counters. */
        progress->advance.has_ended |= owner != progress->advance.pid;
        if (is_waiting)
            count_in_advance(&progress->advance, &wait, now, lost_ns);
    }
}
