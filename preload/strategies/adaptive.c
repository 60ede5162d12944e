/*
 * A waiter goes through up to four stages, and each process learns for each lock which ones help.
 *
 * 1. Back off, if the lock is saturated: we collide again almost as soon as we have it. Two
 *    processes then only pass its cache line back and forth, and one alone is faster than both.
 * 2. Spin, unless the lock is usually held across I/O, or spinning has been failing.
 * 3. Yield, if CPUs are short and we often wait here, since the holder is probably preempted.
 *    Sleeping would free the CPU too, but builds a queue that drains at one wake-up per release.
 * 4. Sleep, in PostgreSQL's own way. The first three are bounded, so waiters are still served
 *    fairly, and a stuck spinlock still ends in its PANIC.
 *
 * All that is learnt is private, and a waiter only reads the lock until it looks free.
 */
#include "preload/strategies/adaptive.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

#include "cpu.h"
#include "preload/waits/held.h"
#include "preload/waits/hold_time.h"
#include "preload/waits/wait.h"

/* A few transfers of a cache line. */
#define SATURATED_GAP_NS 1000
#define FIRST_BACKOFF_NS 250
#define LONGEST_BACKOFF_NS 50000

/* Short enough to be worth a try whatever has been learnt. */
#define FIRST_SPIN_NS 300
/* When others could use the CPU: less than a context switch. */
#define SHORT_SPIN_NS 500
/* When the CPU is spare, or our sleep would hold up another lock: a sleep and a wake-up or two. */
#define LONG_SPIN_NS 20000
#define WIDEST_POLL_TURNS 16

/* A yield gives up our turn, which helps only if a queue would otherwise keep forming. */
#define FREQUENT_GAP_NS 200000
/* Enough to outlast a preempted holder: a waiter that sleeps among others that yield loses out. */
#define YIELDS 64
#define YIELDING_LIMIT_NS 20000000
/* A spinlock's sleepers form no queue, so sleeping costs little unless the lock is saturated. */
#define SPINLOCK_YIELDS 4

/* One preemption in this much CPU time shows that CPUs are short. */
#define CROWDED_CPU_US 20000
#define CROWDING_CHECK_INTERVAL_NS 2000000

/* After this many more failures than successes, a stage is tried once in RETRY_ONE_IN waits. */
#define HOPELESS 8
#define RETRY_ONE_IN 8

/* What a process has learnt of one stage, for one lock. */
struct stage {
    uint8_t failures, skips;
};

static struct lock_history {
    uint64_t last_wait_end_ns;
    uint32_t backoff_ns;
    struct stage spinning, yielding;
} lock_histories[NAME_LIMIT];

static bool is_worth_trying(struct stage *stage)
{
    return stage->failures < HOPELESS || ++stage->skips % RETRY_ONE_IN == 0;
}

static bool learn(struct stage *stage, bool succeeded)
{
    stage->failures =
        succeeded ? stage->failures / 2 : stage->failures + (stage->failures < HOPELESS);
    return succeeded;
}

/* The kernel counts a yield to another process as a preemption, so yielding hides no shortage. */
static bool cpus_are_short(void)
{
    static uint64_t checked_ns;
    static long preemptions, cpu_us;
    static bool are_short;
    struct rusage usage;
    if (wait_now.step_ns - checked_ns < CROWDING_CHECK_INTERVAL_NS ||
        getrusage(RUSAGE_THREAD, &usage) != 0)
        return are_short;
    checked_ns = wait_now.step_ns;
    long total_us = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                    usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
    long new_preemptions = usage.ru_nivcsw - preemptions, new_cpu_us = total_us - cpu_us;
    if (new_preemptions > 0 || new_cpu_us > CROWDED_CPU_US) {
        are_short = new_preemptions * CROWDED_CPU_US >= new_cpu_us;
        preemptions = usage.ru_nivcsw;
        cpu_us = total_us;
    }
    return are_short;
}

static void pause_turns(unsigned turns)
{
    while (turns--)
        cpu_pause();
    wait_step();
}

/* Polls ever less often, so that many waiters do not all try at once after a release. */
static bool spin(const struct busy_lock *busy, uint64_t duration_ns)
{
    uint64_t end_ns = wait_now.step_ns + duration_ns;
    for (unsigned turns = 1;; turns += turns < WIDEST_POLL_TURNS) {
        pause_turns(turns);
        if (busy->attempt(busy->lock, busy->mode))
            return true;
        if (wait_now.step_ns >= end_ns)
            return false;
    }
}

static void yield_once(void)
{
    sched_yield();
    wait_after_yield();
}

static bool yield(const struct busy_lock *busy, unsigned times)
{
    while (times-- && wait_now.step_ns - wait_now.times.start_ns < YIELDING_LIMIT_NS) {
        yield_once();
        if (busy->attempt(busy->lock, busy->mode))
            return true;
    }
    return false;
}

/* Returns whether the lock is saturated. */
static bool back_off(struct lock_history *history, bool is_crowded)
{
    /* While we have the lock to ourselves, the others are backing off about as long as we do. */
    uint64_t gap_ns = wait_now.times.start_ns - history->last_wait_end_ns,
             backoff_ns = history->backoff_ns;
    backoff_ns = gap_ns < SATURATED_GAP_NS + 2 * backoff_ns ? 2 * backoff_ns + FIRST_BACKOFF_NS
                                                            : backoff_ns / 2;
    history->backoff_ns = backoff_ns < LONGEST_BACKOFF_NS ? backoff_ns : LONGEST_BACKOFF_NS;
    bool is_saturated = history->backoff_ns > 4 * FIRST_BACKOFF_NS;
    if (is_saturated && is_crowded)
        yield_once();
    else if (history->backoff_ns >= FIRST_BACKOFF_NS)
        for (uint64_t end_ns = wait_now.step_ns + history->backoff_ns; wait_now.step_ns < end_ns;)
            pause_turns(WIDEST_POLL_TURNS / 2);
    return is_saturated;
}

/* The last entry of the held list is the LWLock that is being asked for. */
static bool holds_exclusive_lwlock(const struct busy_lock *busy)
{
    for (int place = (uint8_t)held_top() - (busy->family == FAMILY_LWLOCK); place > 0; place--)
        if (held_entry(place)->site_and_mode % 2 == MODE_EXCLUSIVE)
            return true;
    return false;
}

static bool contend(const struct busy_lock *busy, struct lock_history *history)
{
    bool is_crowded = cpus_are_short(), blocks_others = holds_exclusive_lwlock(busy);
    bool is_saturated = !blocks_others && back_off(history, is_crowded);

    if (!is_held_across_io(wait_now.context.lock)) {
        if (spin(busy, FIRST_SPIN_NS))
            return true;
        uint64_t spin_ns = is_crowded && !blocks_others ? SHORT_SPIN_NS : LONG_SPIN_NS;
        if (!(is_saturated && is_crowded) && is_worth_trying(&history->spinning) &&
            learn(&history->spinning, spin(busy, spin_ns)))
            return true;
    }
    bool is_frequent = wait_now.times.start_ns - history->last_wait_end_ns < FREQUENT_GAP_NS;
    if (!is_saturated && !is_frequent && !is_held_across_io(wait_now.context.lock))
        return false;
    unsigned yields = is_saturated || busy->family == FAMILY_LWLOCK ? YIELDS : SPINLOCK_YIELDS;
    return is_crowded && is_worth_trying(&history->yielding) &&
           learn(&history->yielding, yield(busy, yields));
}

bool adaptive_acquire(const struct busy_lock *busy)
{
    int caller_errno = errno;
    struct lock_history *history = &lock_histories[wait_now.context.lock];
    bool acquired = contend(busy, history);
    history->last_wait_end_ns = wait_now.step_ns;
    errno = caller_errno;
    return acquired;
}
