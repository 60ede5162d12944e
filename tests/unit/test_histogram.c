#include <glib.h>
#include <stdlib.h>

#include "analyzer/model/stats/histogram.h"
#include "tests/unit/unit.h"

#define SEED 20
#define MOST_VALUES 2000

/* Spread evenly over the orders of magnitude, up to 2^bits. */
static uint64_t random_length(GRand *random, int bits)
{
    uint64_t any = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return any >> (64 - g_rand_int_range(random, 1, bits + 1));
}

static int by_value(const void *left, const void *right)
{
    uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

TEST(percentiles_are_within_one_and_a_half_percent)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 200; round++) {
        struct histogram histogram = {0};
        uint64_t values[MOST_VALUES];
        size_t count = g_rand_int_range(random, 1, MOST_VALUES);
        for (size_t i = 0; i < count; i++) {
            values[i] = random_length(random, 1 + round % 63);
            histogram_add(&histogram, values[i], 1);
        }
        qsort(values, count, sizeof *values, by_value);
        for (unsigned percent = 1; percent <= 100; percent++) {
            uint64_t exact = values[(count * percent + 99) / 100 - 1];
            uint64_t slack = (uint64_t)((double)exact * 0.015);
            assert_in_range(histogram_percentile(&histogram, percent), exact - slack,
                            exact + slack);
        }
        assert_int_equal(histogram.max_ns, values[count - 1]);
        histogram_clear(&histogram);
    }
}

TEST(equal_values_are_exact)
{
    static const uint64_t lengths[] = {0, 1, 999, 200123457, INT64_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
        struct histogram histogram = {0};
        histogram_add(&histogram, lengths[i], 1);
        assert_int_equal(histogram_percentile(&histogram, 50), lengths[i]);
        histogram_add(&histogram, lengths[i], HISTOGRAM_MAX_COUNT - 1);
        assert_int_equal(histogram_percentile(&histogram, 99), lengths[i]);
        assert_int_equal(histogram.used, 1);
        histogram_clear(&histogram);
    }
}

TEST(bands_hold_exactly_the_values_between_their_edges)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct histogram histogram = {0};
    uint64_t values[MOST_VALUES] = {999, 1000, 1999, 2000, 4999, 5000, INT64_MAX};
    for (size_t i = 0; i < MOST_VALUES; i++) {
        values[i] = values[i] ?: random_length(random, 63);
        histogram_add(&histogram, values[i], 3);
    }
    uint64_t total = 0;
    for (struct band band = {0}; histogram_next_band(&histogram, &band); total += band.count) {
        uint64_t inside = 0;
        for (size_t i = 0; i < MOST_VALUES; i++)
            inside += values[i] >= band.from_ns && values[i] < band.to_ns;
        assert_int_equal(band.count, 3 * inside);
    }
    assert_int_equal(total, 3 * MOST_VALUES);
    histogram_clear(&histogram);
}

TEST(merging_equals_adding)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct histogram whole = {0}, merged = {0};
    for (int size = 0; size < 50; size++) {
        struct histogram part = {0};
        for (int i = 0; i < size % 10; i++) {
            uint64_t ns = 1000 + random_length(random, 30), count = 1 + random_length(random, 8);
            histogram_add(&whole, ns, count);
            histogram_add(&part, ns, count);
        }
        histogram_merge(&merged, &part);
        histogram_clear(&part);
    }
    assert_int_equal(merged.count, whole.count);
    for (unsigned percent = 0; percent <= 100; percent++)
        assert_int_equal(histogram_percentile(&merged, percent),
                         histogram_percentile(&whole, percent));
    histogram_clear(&whole);
    histogram_clear(&merged);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_within_one_and_a_half_percent),
        cmocka_unit_test(equal_values_are_exact),
        cmocka_unit_test(bands_hold_exactly_the_values_between_their_edges),
        cmocka_unit_test(merging_equals_adding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
