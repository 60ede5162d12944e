#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#include "preload/abi/ring.h"

#define SEED 20270102

static struct slot_space space;

/* Its length and contents follow from its number. */
static struct stack_record numbered_record(uint64_t number)
{
    struct stack_record record = {
        .stack = {.hash = number, .depth = number * 7 % STACK_DEPTH_LIMIT}};
    record.header = (struct record_header){RECORD_STACK, stack_record_bytes(record.stack.depth)};
    for (uint16_t i = 0; i < record.stack.depth; i++)
        record.stack.frames[i] = number + i;
    return record;
}

static void what_is_accepted_comes_out_whole_and_in_order(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct ring *ring = &space.slot.ring;
    ring->allocated = true;
    uint64_t written = 0, read = 0, refused = 0, tail = 0;
    for (int round = 0; round < 300; round++) {
        for (int left = g_rand_int_range(random, 0, 700); left > 0; left--) {
            struct stack_record record = numbered_record(written);
            bool fits = ring->head - ring->tail + record.header.bytes <= RING_BYTES;
            assert_int_equal(ring_write(&space, &record, record.header.bytes), fits);
            written += fits;
            refused += !fits;
        }
        for (int left = g_rand_int_range(random, 0, 700); left > 0 && tail != ring->head; left--) {
            union record record = {0};
            struct stack_record expected = numbered_record(read++);
            assert_true(ring_read(&space, &tail, ring->head, &record));
            assert_int_equal(record.stack.stack.hash, expected.stack.hash);
            assert_memory_equal(record.stack.stack.frames, expected.stack.frames,
                                expected.stack.depth * sizeof(uint64_t));
        }
        ring->tail = tail;
    }
    assert_true(refused > 0 && tail > 10 * RING_BYTES);
}

static void garbage_is_never_read_past_the_head(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t i = 0; i < RING_BYTES; i++)
        space.ring_bytes[i] = g_rand_int_range(random, 0, 4) ? 0 : g_rand_int(random);
    int accepted = 0;
    for (int round = 0; round < 100000; round++) {
        union record record;
        uint64_t start = g_rand_int(random), position = start;
        uint64_t head = start + g_rand_int_range(random, 1, 2000);
        if (ring_read(&space, &position, head, &record)) {
            accepted++;
            assert_in_range(position, start + 1, MIN(head, start + sizeof record));
        }
    }
    assert_true(accepted > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_accepted_comes_out_whole_and_in_order),
        cmocka_unit_test(garbage_is_never_read_past_the_head),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
