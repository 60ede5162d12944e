/*
 * Every wait is counted. While a recording runs, a long one is also written to the ring with its
 * stack. Short ones add up per lock until they have used a budget of waiting time; the wait that
 * uses it up is the sample, and carries the count and time of the others. So totals stay exact,
 * and stacks are seen in proportion to time. Budgets start small, so that a short-lived process
 * leaves little unsampled, and vary, so that they cannot fall in step with a loop.
 */
#include "preload/wait.h"

#include "preload/hash.h"
#include "preload/names.h"
#include "preload/process.h"

#define SAMPLE_PERIOD_NS 100000
#define SAMPLE_PERIOD_STEP_NS 200
#define SENT_STACKS 512

struct wait wait_now;

static struct stack_record taken = {.header.type = RECORD_STACK};
static uint64_t sent_stacks[SENT_STACKS];
static bool has_sampled;

static bool is_current(const struct unsampled *unsampled, uint32_t recording)
{
    return unsampled->recording == recording && unsampled->pid == self.pid;
}

void wait_begin(enum lock_kind kind, uint16_t lock, enum lock_mode mode, bool is_governed,
                struct call call)
{
    if (wait_now.state == WAIT_PARKED)
        wait_finish();
    uint64_t now = now_ns();
    process_check_deadline(now);
    enum strategy strategy = is_governed ? strategy_in_force(kind, lock) : STRATEGY_STOCK;
    BUMP(self.slot->runs[kind][strategy], 1);
    wait_now = (struct wait){
        .state = WAIT_OPEN,
        .context = {0, self.pid, lock, backend_type_id(), mode, strategy},
        .call = call,
        .start_ns = now,
        .step_ns = now,
        .stack_due_ns = now + LONG_WAIT_NS,
    };
    POKE(self.slot->backend_type, wait_now.context.backend_type);

    /* Any page fault for the totals and the ring should come now, and not under the lock. */
    struct lock_totals *totals = &self.slot->locks[lock];
    BUMP(totals->waits, 0);
    uint32_t recording = PEEK(self.controls->recording);
    if (!recording)
        return;
    ring_touch(self.space, sizeof(struct wait_record));

    const struct unsampled *unsampled = &totals->unsampled;
    uint32_t left = is_current(unsampled, recording) && unsampled->budget_ns > unsampled->wait_ns
                        ? unsampled->budget_ns - unsampled->wait_ns
                        : 0;
    if (left < LONG_WAIT_NS)
        wait_now.stack_due_ns = now + left;
    if (left == 0)
        wait_step();
}

/* A process sends each of its stacks once, and its waits then give the hash. */
static bool send_stack(void)
{
    uint64_t hash = taken.stack.hash;
    uint64_t *sent = &sent_stacks[(hash >> 1) % SENT_STACKS];
    uint64_t mark = hash ^ (uint64_t)PEEK(self.controls->generation) << 1;
    if (*sent == mark)
        return true;
    taken.header.bytes = stack_record_bytes(taken.stack.depth);
    if (!ring_write(self.space, &taken, taken.header.bytes))
        return false;
    *sent = mark;
    ring_touch(self.space, sizeof(struct wait_record));
    return true;
}

static void publish(bool with_stack)
{
    struct present_wait *present = &self.slot->wait;
    uint32_t sequence = PEEK(present->sequence) | 1;
    POKE(present->sequence, sequence);
    atomic_thread_fence(memory_order_release);
    present->state = wait_now.state;
    present->context = wait_now.context;
    present->start_ns = wait_now.start_ns;
    present->step_ns = wait_now.step_ns;
    present->sleep_ns = wait_now.sleep_ns;
    if (with_stack)
        memcpy(&present->stack, &taken.stack,
               offsetof(struct raw_stack, frames[taken.stack.depth]));
    atomic_store_explicit(&present->sequence, sequence + 1, memory_order_release);
}

static void change_state(enum wait_state state)
{
    wait_now.state = state;
    if (wait_now.has_stack)
        publish(false);
}

static void take_stack(void)
{
    wait_now.has_stack = true;
    if (!self.space)
        return;
    uint64_t before = wait_now.step_ns;
    stack_take(&taken.stack, wait_now.call, &wait_now.step_ns);
    wait_now.unwind_ns = wait_now.step_ns - before;
    publish(true);
    if (PEEK(self.controls->recording))
        send_stack();
}

void wait_step(void)
{
    wait_now.step_ns = now_ns();
    if (!wait_now.has_stack && wait_now.step_ns >= wait_now.stack_due_ns)
        take_stack();
}

void wait_before_sleep(void)
{
    /* A wait that begins with its sleep has only just read the clock. */
    if (wait_now.context.strategy != STRATEGY_STOCK || wait_now.sleep_ns)
        wait_now.step_ns = now_ns();
    if (wait_now.has_stack)
        return;
    /* The process is in the queue already, so this time is no more spinning than the sleep is. */
    take_stack();
    wait_now.step_ns -= wait_now.unwind_ns;
}

void wait_after_sleep(void)
{
    uint64_t now = now_ns();
    wait_now.sleep_ns += now > wait_now.step_ns ? now - wait_now.step_ns : 1;
    wait_now.step_ns = now;
}

void wait_park(void)
{
    change_state(WAIT_PARKED);
    self.gate.divert_release = true;
}

void wait_resume(void)
{
    change_state(WAIT_OPEN);
}

static bool is_long(void)
{
    return wait_now.sleep_ns ||
           wait_now.step_ns - wait_now.start_ns - wait_now.unwind_ns >= LONG_WAIT_NS;
}

bool wait_stop_clock(void)
{
    wait_now.step_ns = now_ns();
    return wait_now.has_stack || !is_long();
}

static void send_wait(const struct wait_record *record)
{
    if (ring_write(self.space, record, sizeof *record))
        return;
    BUMP(self.slot->ring.lost_waits, (record->wait_ns != 0) + record->short_count);
    BUMP(self.slot->ring.lost_wait_ns, record->wait_ns + record->short_ns);
}

static void send_unsampled(uint16_t lock)
{
    struct wait_record record = unsampled_record(self.slot, lock, now_ns());
    struct unsampled *unsampled = &self.slot->locks[lock].unsampled;
    unsampled->count = unsampled->wait_ns = 0;
    if (record.short_count)
        send_wait(&record);
}

/* Returns whether this wait is the sample, and if so moves the others into its record. */
static bool sample_short_wait(struct wait_record *record, uint32_t recording)
{
    const struct wait_context *context = &record->context;
    struct unsampled *unsampled = &self.slot->locks[context->lock].unsampled;
    if (!is_current(unsampled, recording))
        *unsampled = (struct unsampled){.recording = recording, .pid = self.pid};
    else if (unsampled->strategy != context->strategy)
        send_unsampled(context->lock);
    has_sampled = true;
    unsampled->mode = context->mode;
    unsampled->strategy = context->strategy;
    if (!wait_now.has_stack) {
        unsampled->count++;
        unsampled->wait_ns += record->wait_ns;
        return false;
    }
    record->short_count = unsampled->count;
    record->short_ns = unsampled->wait_ns;
    unsampled->count = unsampled->wait_ns = 0;

    uint32_t period = unsampled->period_ns + unsampled->period_ns / 4 + SAMPLE_PERIOD_STEP_NS;
    unsampled->period_ns = period < SAMPLE_PERIOD_NS ? period : SAMPLE_PERIOD_NS;
    uint64_t chance = hash_word(self.pid, wait_now.step_ns) & UINT16_MAX;
    unsampled->budget_ns = unsampled->period_ns / 2 + (unsampled->period_ns * chance >> 16);
    return true;
}

void wait_finish(void)
{
    uint64_t wait_ns =
        wait_now.step_ns > wait_now.start_ns ? wait_now.step_ns - wait_now.start_ns : 1;
    struct lock_totals *totals = &self.slot->locks[wait_now.context.lock];
    BUMP(totals->waits, 1);
    BUMP(totals->wait_ns, wait_ns);

    uint32_t recording = PEEK(self.controls->recording);
    if (recording) {
        struct wait_record record = {
            .header = {RECORD_WAIT, sizeof record},
            .context = wait_now.context,
            .start_ns = wait_now.start_ns,
            .wait_ns = wait_ns,
            .sleep_ns = wait_now.sleep_ns,
        };
        if (is_long() || sample_short_wait(&record, recording)) {
            if (!wait_now.has_stack)
                stack_take_site(&taken.stack, wait_now.call);
            record.context.stack = send_stack() ? taken.stack.hash : 0;
            send_wait(&record);
        }
    }
    change_state(WAIT_NONE);
}

void waits_forget(void)
{
    wait_now.state = WAIT_NONE;
    publish(false);
}

void waits_flush(void)
{
    if (wait_now.state == WAIT_PARKED)
        wait_finish();
    uint32_t recording = PEEK(self.controls->recording);
    for (uint16_t lock = 0; has_sampled && recording && lock < NAME_LIMIT; lock++)
        if (is_current(&self.slot->locks[lock].unsampled, recording))
            send_unsampled(lock);
}
