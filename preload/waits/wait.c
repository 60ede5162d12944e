/*
 * Every wait is counted. While a recording runs, a long one is also written to the ring with its
 * stack. Short ones add up per lock until they have used a budget of waiting time; the wait that
 * uses it up is the sample, and carries the count and time of the others. So totals stay exact,
 * and stacks are seen in proportion to time. Budgets start small, so that a short-lived process
 * leaves little unsampled, and vary, so that they cannot fall in step with a loop.
 */
#include "preload/waits/wait.h"

#include "preload/abi/hash.h"
#include "preload/hooks/statement.h"
#include "preload/waits/lock_object.h"
#include "preload/waits/ring_writer.h"

#define SAMPLE_PERIOD_NS 100000
#define SAMPLE_PERIOD_STEP_NS 200

struct wait wait_now;

static struct stack_record taken;
static bool has_sampled;

static bool is_current(const struct unsampled *unsampled, uint32_t recording)
{
    return unsampled->recording == recording && unsampled->pid == self.pid;
}

void wait_begin(const struct wait_subject *subject, struct call call)
{
    if (wait_now.state == WAIT_PARKED)
        wait_finish();
    uint64_t now = now_ns();
    process_check_deadline(now);
    enum strategy_family family = wait_kinds[subject->kind].family;
    enum strategy strategy =
        subject->uses_strategy ? strategy_in_force(family, subject->lock) : STRATEGY_STOCK;
    if (family != NO_FAMILY)
        BUMP(self.slot->runs[family][strategy], 1);
    /* Part by part: clearing the whole at once compiles to a slow string instruction. */
    wait_now.state = WAIT_OPEN;
    wait_now.kind = subject->kind;
    wait_now.has_stack = false;
    wait_now.context = (struct wait_context){.pid = self.pid,
                                             .lock = subject->lock,
                                             .mode = subject->mode,
                                             .strategy = strategy,
                                             .target.address = (uintptr_t)subject->address};
    wait_now.times = (struct wait_times){.start_ns = now};
    wait_now.call = call;
    wait_now.step_ns = now;
    wait_now.unwind_ns = 0;
    wait_now.stack_due_ns = now + LONG_WAIT_NS;

    /* Any page fault for the totals and the ring should come now, and not under the lock. */
    struct lock_totals *totals = &self.slot->locks[subject->lock];
    BUMP(totals->waits, 0);
    uint32_t recording = recording_in_force();
    if (!recording)
        return;
    ring_touch(self.space, sizeof(union record));

    const struct unsampled *unsampled = &totals->unsampled;
    uint32_t left = is_current(unsampled, recording) && unsampled->budget_ns > unsampled->wait_ns
                        ? unsampled->budget_ns - unsampled->wait_ns
                        : 0;
    if (left < LONG_WAIT_NS)
        wait_now.stack_due_ns = now + left;
    /* A short spin may end before its first step. A sleep takes the stack anyway. */
    if (left == 0 && (wait_kinds[subject->kind].spins || strategy != STRATEGY_STOCK))
        wait_step();
}

static uint64_t elapsed_ns(void)
{
    return wait_now.step_ns > wait_now.times.start_ns ? wait_now.step_ns - wait_now.times.start_ns
                                                      : 1;
}

static void publish(bool is_new)
{
    struct current_wait *shown = &self.slot->wait;
    uint32_t sequence = PEEK(shown->sequence) | 1;
    POKE(shown->sequence, sequence);
    atomic_thread_fence(memory_order_release);
    shown->state = wait_now.state;
    shown->times = wait_now.times;
    shown->times.wait_ns = elapsed_ns();
    if (is_new) {
        shown->context = wait_now.context;
        memcpy(&shown->stack, &taken.stack, offsetof(struct raw_stack, frames[taken.stack.depth]));
        if (shown->query.hash != last_query.query.hash)
            memcpy(&shown->query, &last_query.query,
                   last_query.header.bytes - sizeof last_query.header);
    }
    atomic_store_explicit(&shown->sequence, sequence + 1, memory_order_release);
}

static void change_state(enum wait_state state)
{
    wait_now.state = state;
    if (wait_now.has_stack)
        publish(false);
}

void context_add_session(struct wait_context *context)
{
    context->backend_type = backend_type_id();
    context->database = *postgres.database;
    context->query_id = statement_query_id();
}

/* Also gathers the rest of the context. That takes time, but the process is waiting anyway. */
static void take_stack(void)
{
    wait_now.has_stack = true;
    if (!self.space)
        return;
    struct wait_context *context = &wait_now.context;
    context_add_session(context);
    context->query = statement_query()->query.hash;
    if (wait_now.kind == KIND_LWLOCK && !postgres.version.is_unknown)
        target_describe_lwlock(&context->target, context->lock, wait_now.call.site);

    uint64_t before = wait_now.step_ns;
    stack_take(&taken.stack, wait_now.call, false, &wait_now.step_ns);
    wait_now.unwind_ns = wait_now.step_ns - before;
    context->stack = taken.stack.hash;
    publish(true);
    if (recording_in_force()) {
        ring_send_stack(&taken);
        ring_send_query(&last_query);
    }
}

void wait_step(void)
{
    wait_now.step_ns = now_ns();
    if (!wait_now.has_stack && wait_now.step_ns >= wait_now.stack_due_ns)
        take_stack();
}

static void take_stack_for_sleep(void)
{
    /* The process has given up spinning, so this time goes with the sleep. */
    if (wait_now.has_stack) {
        publish(false);
    } else {
        take_stack();
        wait_now.step_ns -= wait_now.unwind_ns;
    }
}

void wait_before_sleep(void)
{
    wait_now.step_ns = now_ns();
    take_stack_for_sleep();
}

void wait_after_sleep(void)
{
    uint64_t now = now_ns();
    wait_now.times.sleep_ns += now > wait_now.step_ns ? now - wait_now.step_ns : 1;
    wait_now.step_ns = now;
}

void wait_before_queueing(void)
{
    /* A wait that begins with its sleep has only just read the clock. */
    if (wait_now.context.strategy != STRATEGY_STOCK || wait_now.times.sleep_ns)
        wait_now.step_ns = now_ns();
    wait_now.times.was_queued = true;
    take_stack_for_sleep();
}

void wait_after_queueing(const _Atomic uint64_t *woken_ns)
{
    uint64_t asleep_ns = wait_now.step_ns, woken = woken_ns ? PEEK(*woken_ns) : 0;
    wait_after_sleep();
    if (!woken_ns)
        return;
    /* An earlier time is of a wake-up that came before the sleep, or the waker has no hooks. */
    wait_now.times.last_woken_ns =
        woken >= asleep_ns && wait_now.step_ns > woken ? wait_now.step_ns - woken : 0;
    wait_now.times.woken_ns += wait_now.times.last_woken_ns;
    wait_now.times.wakeups++;
}

void wait_after_yield(void)
{
    uint64_t before = wait_now.step_ns;
    wait_now.step_ns = now_ns();
    if (wait_now.step_ns - before >= LONG_WAIT_NS)
        wait_now.times.sleep_ns += wait_now.step_ns - before;
    /* The wait is probably over, and then only a recording has a use for its stack. */
    if (!wait_now.has_stack && wait_now.step_ns >= wait_now.stack_due_ns && recording_in_force())
        take_stack();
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
    return wait_now.times.sleep_ns || elapsed_ns() >= LONG_WAIT_NS + wait_now.unwind_ns;
}

void wait_stop_clock(void)
{
    wait_now.step_ns = now_ns();
}

static void send_unsampled(uint16_t lock)
{
    struct wait_context context;
    struct wait_record record = unsampled_record(self.slot, lock, now_ns(), &context);
    struct unsampled *unsampled = &self.slot->locks[lock].unsampled;
    unsampled->count = unsampled->wait_ns = 0;
    if (record.short_count)
        ring_send_wait(&context, &record);
}

/* Returns whether this wait is the sample, and if so moves the others into its record. */
static bool sample_short_wait(struct wait_record *record, uint32_t recording)
{
    const struct wait_context *context = &wait_now.context;
    struct unsampled *unsampled = &self.slot->locks[context->lock].unsampled;
    if (!is_current(unsampled, recording)) {
        /* The slot's last owner was killed before it could send these. */
        if (unsampled->recording == recording)
            ring_count_lost(unsampled->count, unsampled->wait_ns);
        *unsampled = (struct unsampled){.recording = recording, .pid = self.pid};
        backend_type_id();
    } else if (unsampled->strategy != context->strategy) {
        send_unsampled(context->lock);
    }
    has_sampled = true;
    unsampled->mode = context->mode;
    unsampled->strategy = context->strategy;
    if (!wait_now.has_stack) {
        unsampled->count++;
        unsampled->wait_ns += record->times.wait_ns;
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

static void record_wait(uint32_t recording)
{
    struct wait_record record = {.times = wait_now.times};
    record.times.wait_ns = elapsed_ns();
    if (!is_long() && !sample_short_wait(&record, recording))
        return;
    struct wait_context context = wait_now.context;
    if (!wait_now.has_stack) {
        stack_take_site(&taken.stack, wait_now.call);
        context_add_session(&context);
    }
    /* Sent already, unless the recording has begun since. */
    context.stack = ring_send_stack(&taken);
    if (context.query == last_query.query.hash)
        context.query = ring_send_query(&last_query);
    ring_send_wait(&context, &record);
}

void wait_finish(void)
{
    struct lock_totals *totals = &self.slot->locks[wait_now.context.lock];
    BUMP(totals->waits, 1);
    BUMP(totals->wait_ns, elapsed_ns());
    change_state(WAIT_NONE);
    uint32_t recording = recording_in_force();
    if (recording)
        record_wait(recording);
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
    uint32_t recording = recording_in_force();
    for (uint16_t lock = 0; has_sampled && recording && lock < NAME_LIMIT; lock++)
        if (is_current(&self.slot->locks[lock].unsampled, recording))
            send_unsampled(lock);
}
