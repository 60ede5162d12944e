#include "tests/fuzz/segment_server.h"

#include <unistd.h>

#include "common/units.h"
#include "preload/hooks/statement.h"
#include "preload/waits/held.h"
#include "preload/waits/hold_time.h"
#include "preload/waits/lock_object.h"
#include "preload/waits/names.h"
#include "preload/waits/ring_writer.h"
#include "preload/waits/wait.h"
#include "tests/fuzz/fuzz.h"

#define LOCKS 3
#define FIRST_PID 5000000 /* above any real one */

uint64_t server_clock_ns = NS_PER_S;
static pid_t present_pid;

/* From here to server_create: what the library would get from PostgreSQL and the system. */
static const char *statement;
struct postgres postgres = {.database = &(uint32_t){5}, .statement = &statement};

pid_t __wrap_getpid(void)
{
    return present_pid;
}

const char *postgres_tranche_name(G_GNUC_UNUSED uint16_t tranche)
{
    return take_text();
}

const char *postgres_backend_type_name(void)
{
    return take_text();
}

int postgres_backend_type(void)
{
    return present_pid;
}

uint64_t postgres_query_id(void)
{
    return take_byte() % 2;
}

bool postgres_state_is_running(int state)
{
    return state;
}

void stack_take_site(struct raw_stack *stack, G_GNUC_UNUSED struct call call)
{
    stack->hash = take_byte();
    stack->depth = stack->hash % 8;
    for (uint64_t i = 0; i < stack->depth; i++)
        stack->frames[i] = i << FRAME_MODULE_SHIFT | stack->hash;
}

bool stack_take(struct raw_stack *stack, struct call call, G_GNUC_UNUSED bool may_have_returned,
                G_GNUC_UNUSED uint64_t *now)
{
    stack_take_site(stack, call);
    return true;
}

void target_describe_lwlock(struct wait_target *target, G_GNUC_UNUSED uint16_t id,
                            G_GNUC_UNUSED const void *site)
{
    target->type = take_byte() % 3;
    target->partitions = take_byte() % 3;
    target->lock_tag = (struct lock_tag){{5, 16, 1}, take_byte() % 2, take_byte() % 16, 1};
}

int server_create(void)
{
    g_setenv("PG_LOCKSCOPE_SLOTS", G_STRINGIFY(SERVER_SLOTS), TRUE);
    g_assert(!segment_create());
    return self.segment_file;
}

static void fork_process(void)
{
    present_pid = FIRST_PID + (present_pid + 1) % 1000;
    process_free_slot_of(FIRST_PID + take_byte());
    process_enter();
    waits_forget();
    holds_forget();
}

void server_restart(void)
{
    struct segment *segment = self.segment;
    memset(&segment->slot_count, 0, segment_bytes(0) - offsetof(struct segment, slot_count));
    for (int index = 0; index < SERVER_SLOTS; index++) {
        memset(&segment->spaces[index].slot, 0, sizeof(struct slot));
        memset(segment->spaces[index].ring_bytes, 0, RING_BYTES);
    }
    memset(self.gate.lock_ids, 0, LOCKS * sizeof *self.gate.lock_ids);
    segment->active = true;
    segment->structures[1] = (struct structure){64, 100, take_byte() % 2};
    present_pid = 0;
    fork_process();
    names_prepare();
}

static void begin_wait(struct lwlock *lock, void *address)
{
    enum wait_kind kind = take_byte() % 4 ? KIND_LWLOCK : KIND_SPINLOCK;
    enum lock_mode mode = take_byte() % 3;
    uint16_t id = kind == KIND_LWLOCK ? lwlock_id(lock) : spinlock_id("spin", "a/b.c", take_byte());
    if (kind == KIND_LWLOCK)
        held_push(address, mode, address);
    wait_begin(&(struct wait_subject){kind, id, address, mode, true}, (struct call){0});
    if (kind == KIND_LWLOCK)
        wait_before_queueing();
}

static void continue_wait(void)
{
    switch (take_byte() % 4) {
    case 0:
        wait_step();
        break;
    case 1:
        wait_after_queueing(self.segment->woken_ns);
        wait_park();
        break;
    default:
        wait_stop_clock();
        wait_finish();
    }
}

void server_take_step(void)
{
    struct lwlock lock = {.tranche = take_byte() % LOCKS};
    void *address = (void *)(uintptr_t)(64 * (lock.tranche + 1));
    server_clock_ns += take_ns();
    switch (take_byte() % 16) {
    case 0:
        waits_flush();
        process_leave();
        G_GNUC_FALLTHROUGH;
    case 1:
        /* The process before stays as it is, in its wait and with its locks. */
        fork_process();
        break;
    case 2:
        statement = take_text();
        statement_adopt();
        break;
    case 3:
        held_push(address, take_byte() % 2, address);
        hold_begin(address, lwlock_id(&lock));
        break;
    case 4:
        hold_end(address);
        held_remove(address);
        if (recording_in_force())
            ring_send_release(&wait_now.context, &(struct release_record){.time_ns = now_ns()});
        break;
    default:
        if (wait_now.state == WAIT_OPEN)
            continue_wait();
        else
            begin_wait(&lock, address);
    }
}
