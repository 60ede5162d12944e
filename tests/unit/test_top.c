#include <string.h>
#include <sys/mman.h>

#include "analyzer/findings/alerts.h"
#include "tests/unit/unit.h"
#include "tracer/snapshot/totals.h"

#define SEED 4
#define PROCESSES 6
#define LOCKS 4

static int below(GRand *random, int limit)
{
    return g_rand_int_range(random, 0, limit);
}

/* One step of a process. Returns whether it goes on waiting. */
static bool act(GRand *random, struct segment *segment, int index, uint64_t now)
{
    struct slot *slot = &segment->spaces[index].slot;
    struct current_wait *wait = &slot->wait;
    int chance = below(random, 20);
    if (wait->state == WAIT_OPEN && chance < 2) {
        wait->times.wait_ns = now - wait->times.start_ns;
        wait->state = WAIT_PARKED;
    } else if (wait->state == WAIT_PARKED && chance < 10) {
        BUMP(slot->locks[wait->context.lock].wait_ns, wait->times.wait_ns);
        wait->state = WAIT_NONE;
    } else if (wait->state == WAIT_NONE && chance < 10) {
        wait->context = (struct wait_context){.pid = index + 1, .lock = below(random, LOCKS)};
        wait->times = (struct wait_times){.start_ns = now};
        wait->state = WAIT_OPEN;
    }
    return wait->state == WAIT_OPEN;
}

static struct live live_in_memory(void)
{
    struct segment *segment = mmap(NULL, segment_bytes(PROCESSES), PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    segment->slots_allocated = PROCESSES;
    for (int i = 0; i < PROCESSES; i++)
        segment->owners[i] = i + 1;
    for (int lock = 1; lock < LOCKS; lock++)
        segment->locks.hashes[lock] = lock;
    uint32_t *slots_seen = g_memdup2(&(uint32_t){PROCESSES}, sizeof *slots_seen);
    return (struct live){
        .descriptor = -1, .segment = segment, .slot_count = PROCESSES, .slots_seen = slots_seen};
}

TEST(each_interval_has_exactly_the_time_waited_in_it)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct live live = live_in_memory();
    struct time_lost *time_lost = time_lost_new();
    uint64_t waited_ns[NAME_LIMIT] = {0}, lost_ns[NAME_LIMIT];
    for (uint64_t now = 1; now < 20000; now++) {
        for (int i = 0; i < PROCESSES; i++)
            if (act(random, live.segment, i, now))
                waited_ns[live.segment->spaces[i].slot.wait.context.lock]++;
        if (below(random, 10) == 0) {
            time_lost_read(time_lost, &live, now + 1, lost_ns);
            assert_memory_equal(lost_ns, waited_ns, sizeof lost_ns);
            memset(waited_ns, 0, sizeof waited_ns);
        }
    }
    time_lost_free(time_lost);
    live_close(&live);
}

TEST(a_wait_counts_once_while_it_ends_and_a_killed_one_takes_nothing_away)
{
    struct live live = live_in_memory();
    struct time_lost *time_lost = time_lost_new();
    struct slot *ending = &live.segment->spaces[0].slot, *killed = &live.segment->spaces[1].slot;
    ending->wait = (struct current_wait){
        .state = WAIT_OPEN, .context = {.pid = 1, .lock = 1}, .times.start_ns = 100};
    killed->wait = (struct current_wait){
        .state = WAIT_OPEN, .context = {.pid = 2, .lock = 2}, .times.start_ns = 100};
    uint64_t lost_ns[NAME_LIMIT];
    time_lost_read(time_lost, &live, 1000, lost_ns);

    ending->locks[1].wait_ns = 950;
    live.segment->owners[1] = 0;
    time_lost_read(time_lost, &live, 1100, lost_ns);
    assert_int_equal(lost_ns[1], 50);
    assert_int_equal(lost_ns[2], 0);

    killed->locks[2].wait_ns = 30;
    time_lost_read(time_lost, &live, 1200, lost_ns);
    assert_int_equal(lost_ns[1], 0);
    assert_int_equal(lost_ns[2], 30);
    time_lost_free(time_lost);
    live_close(&live);
}

/* Process i has pid i + 1 and waits for a lock of its own. blocks[i][j]: j holds that lock. */
static GArray *waits_of(bool blocks[PROCESSES][PROCESSES])
{
    GArray *waits = open_waits_new();
    for (int i = 0; i < PROCESSES; i++) {
        g_autoptr(GArray) holders = holder_list_new();
        for (int j = 0; j < PROCESSES; j++)
            if (blocks[i][j])
                holder_list_add(
                    holders,
                    (struct context){.pid = j + 1, .mode = mode_name(KIND_LWLOCK, MODE_SHARED)});
        struct context context = {.pid = i + 1,
                                  .target.address = 1000 + i,
                                  .mode = mode_name(KIND_LWLOCK, MODE_EXCLUSIVE)};
        open_waits_add(waits, (struct open_wait){context, holders, .age_ns = STUCK_NS,
                                                 .is_steady = true, .is_lasting = true});
    }
    return waits;
}

static bool has_cycle(bool blocks[PROCESSES][PROCESSES])
{
    bool reaches[PROCESSES][PROCESSES], is_found = false;
    memcpy(reaches, blocks, sizeof reaches);
    for (int via = 0; via < PROCESSES; via++)
        for (int i = 0; i < PROCESSES; i++)
            for (int j = 0; j < PROCESSES; j++)
                reaches[i][j] |= reaches[i][via] && reaches[via][j];
    for (int i = 0; i < PROCESSES; i++)
        is_found |= reaches[i][i];
    return is_found;
}

/* Also checks every link of every alert. Frees the waits. */
static bool finds_deadlock(GArray *waits, bool blocks[PROCESSES][PROCESSES])
{
    g_autoptr(GArray) alerts = alerts_find(waits);
    bool is_found = false;
    for (guint i = 0; i < alerts->len; i++) {
        const struct alert *alert = &g_array_index(alerts, struct alert, i);
        const uint64_t *pids = (const uint64_t *)alert->pids->data;
        guint count = alert->pids->len, links = count - (alert->type != ALERT_DEADLOCK);
        for (guint link = 0; link < links; link++)
            assert_true(blocks[pids[link] - 1][pids[(link + 1) % count] - 1]);
        is_found |= alert->type == ALERT_DEADLOCK;
    }
    g_array_unref(waits);
    return is_found;
}

TEST(a_deadlock_is_found_if_and_only_if_there_is_a_cycle)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 3000; round++) {
        bool blocks[PROCESSES][PROCESSES];
        for (int i = 0; i < PROCESSES * PROCESSES; i++)
            blocks[i / PROCESSES][i % PROCESSES] = below(random, 9) == 0;
        assert_int_equal(finds_deadlock(waits_of(blocks), blocks), has_cycle(blocks));
    }
}

TEST(a_cycle_with_a_young_stirring_or_compatible_member_is_no_deadlock)
{
    bool blocks[PROCESSES][PROCESSES] = {[0][1] = true, [1][2] = true, [2][0] = true};
    for (int doubt = 0; doubt <= 3; doubt++) {
        GArray *waits = waits_of(blocks);
        struct open_wait *wait = wait_at(waits, 1);
        wait->age_ns -= doubt == 1;
        wait->is_lasting = doubt != 2;
        wait->context.mode = mode_name(KIND_LWLOCK, doubt == 3 ? MODE_SHARED : MODE_EXCLUSIVE);
        assert_int_equal(finds_deadlock(waits, blocks), doubt == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_interval_has_exactly_the_time_waited_in_it),
        cmocka_unit_test(a_wait_counts_once_while_it_ends_and_a_killed_one_takes_nothing_away),
        cmocka_unit_test(a_deadlock_is_found_if_and_only_if_there_is_a_cycle),
        cmocka_unit_test(a_cycle_with_a_young_stirring_or_compatible_member_is_no_deadlock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
