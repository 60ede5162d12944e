#include "analyzer/count/thinning.h"
#include "tests/unit/unit.h"

#define SEED 7

static struct profile *profile_by(const char *keys)
{
    struct grouping grouping = {0};
    assert_true(grouping_add(&grouping, keys, NULL));
    return profile_new(&grouping);
}

static const char *random_name(GRand *random)
{
    static const char *const names[] = {"", "one", "two", "three"};
    return name_intern(names[g_rand_int_range(random, 0, G_N_ELEMENTS(names))]);
}

static void add_random_waits(struct profile *profile)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int i = 0; i < 5000; i++) {
        const char *frames[3];
        for (size_t depth = 0; depth < G_N_ELEMENTS(frames); depth++)
            frames[depth] = random_name(random) ?: name_intern(UNKNOWN_NAME);
        struct context context = {.lock = random_name(random)};
        context.stack = stack_intern(frames, NULL, g_rand_int_range(random, 0, 4));
        context.pid = g_rand_int_range(random, 0, 5);
        uint64_t wait_ns = g_rand_int(random);
        assert_true(
            profile_add(profile, profile_row(profile, &context), 1 + i % 3, wait_ns, wait_ns / 4));
    }
}

TEST(regrouping_equals_grouping_and_keeps_the_total)
{
    static const char *const coarser[] = {"lock", "site", "pid,lock", "stack", "mode"};
    g_autoptr(Profile) fine = profile_by("lock,mode,site,stack,pid");
    add_random_waits(fine);
    for (size_t i = 0; i < G_N_ELEMENTS(coarser); i++) {
        g_autoptr(Profile) direct = profile_by(coarser[i]);
        add_random_waits(direct);
        g_autoptr(Profile) regrouped = profile_regroup(fine, coarser[i]);
        g_autoptr(GPtrArray) expected = profile_ranking(direct);
        g_autoptr(GPtrArray) actual = profile_ranking(regrouped);
        assert_int_equal(actual->len, expected->len);

        uint64_t total_ns = 0, previous_ns = UINT64_MAX;
        for (guint rank = 0; rank < actual->len; rank++) {
            const struct row *row = actual->pdata[rank];
            struct measures got = row_measures(row), wanted = row_measures(expected->pdata[rank]);
            assert_memory_equal(&got, &wanted, sizeof got);
            assert_true(row->wait_ns <= previous_ns);
            previous_ns = row->wait_ns;
            total_ns += row->wait_ns;
        }
        assert_int_equal(total_ns, fine->wait_ns);
    }
}

TEST(a_total_that_would_overflow_is_refused)
{
    g_autoptr(Profile) profile = profile_by("lock");
    struct row *row = profile_row(profile, &(struct context){0});
    assert_true(profile_add(profile, row, 1, INT64_MAX, 0));
    assert_false(profile_add(profile, row, 1, 1, 0));
    assert_false(profile_add(profile, row, HISTOGRAM_MAX_COUNT, 0, 0));
    assert_int_equal(profile->waits, 1);
}

TEST(keys_are_read_as_people_type_them)
{
    g_autoptr(Profile) profile = profile_by(" LOCK , Backend-Type,,lock,backend type,");
    assert_int_equal(profile->grouping.count, 2);
    assert_string_equal(profile->grouping.keys[0]->name, "lock");
    assert_string_equal(profile->grouping.keys[1]->name, "backend_type");
}

static struct context numbered_wait(unsigned number)
{
    g_autofree char *text = g_strdup_printf("name_%u", number);
    const char *frames[] = {name_intern("LWLockAcquire"), name_intern(text)};
    return (struct context){.query = frames[1],
                            .stack = stack_intern(frames, NULL, G_N_ELEMENTS(frames)),
                            .target.relation = frames[1]};
}

/* Between two thinnings, value 0 gains less than each early value has. In all it has the most. */
TEST(a_late_value_of_many_short_waits_outweighs_the_early_ones)
{
    static const char *const lists[] = {"stack", "query", "site", "relation"};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        struct grouping grouping = {0};
        assert_true(grouping_add(&grouping, lists[list], NULL));
        g_autoptr(Profile) profile = profile_new(&grouping);
        profile->is_bounded = true;
        for (unsigned i = 1; i <= 150000; i++) {
            bool is_early = i <= 20000;
            struct context context = numbered_wait(is_early || i % 100 ? i : 0);
            profile_add(profile, profile_row(profile, &context), 1, is_early ? 300 : 1, 0);
            profile_thin(profile);
            context_sweep();
        }
        struct context late = numbered_wait(0);
        assert_true(profile_row(profile, &late)->wait_ns > 2 * UINT64_C(300));
        assert_true(g_hash_table_size(profile->rows) < 40000);
        g_autoptr(Profile) all = profile_regroup(profile, "lock");
        assert_int_equal(profile_row(all, &late)->wait_ns, profile->wait_ns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regrouping_equals_grouping_and_keeps_the_total),
        cmocka_unit_test(a_total_that_would_overflow_is_refused),
        cmocka_unit_test(keys_are_read_as_people_type_them),
        cmocka_unit_test(a_late_value_of_many_short_waits_outweighs_the_early_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
