#include "analyzer/count/aggregator.h"
#include "analyzer/count/releases.h"
#include "tests/unit/unit.h"

#define SEED 11
#define SPAN_NS 400
#define HOLDERS 5
#define ADDRESS 64

static uint64_t ns_of(struct stretches stretches, uint32_t holder)
{
    for (size_t i = 0; i < stretches.count; i++)
        if (stretches.each[i].holder == holder)
            return stretches.each[i].ns;
    return 0;
}

/* The truth, a nanosecond at a time: each belongs to the next release within the wait. */
static void charge_slowly(const uint32_t *released_by, int from, int to, uint64_t *ns)
{
    uint32_t holder = NO_HOLDER;
    for (int time = to; time > from; time--) {
        holder = released_by[time] ?: holder;
        ns[holder]++;
    }
}

TEST(losses_and_limits_make_time_unknown_but_never_blame_the_wrong_holder)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 3000; round++) {
        bool is_lossy = round % 3 == 1, is_cramped = round % 3 == 2;
        struct releases *releases = releases_new(is_cramped ? 40 : SIZE_MAX, 0);
        int gap_from = g_rand_int_range(random, 0, SPAN_NS);
        int gap_to = gap_from + (is_lossy ? g_rand_int_range(random, 0, 100) : 0);
        releases_interrupt(releases, is_lossy ? gap_from : SPAN_NS);
        releases_resume(releases, gap_to);

        uint32_t released_by[SPAN_NS] = {0};
        for (int i = 0; i < 60; i++) {
            int time = g_rand_int_range(random, 0, SPAN_NS);
            if (released_by[time])
                continue;
            released_by[time] = g_rand_int_range(random, 1, HOLDERS);
            if (time <= gap_from || time > gap_to || g_rand_boolean(random))
                releases_add(releases, ADDRESS, (struct release){time, released_by[time], 1});
            releases_add(releases, ADDRESS + 1 + i % (1 + round % 4), (struct release){i, 1, 1});
        }

        int from = g_rand_int_range(random, 0, SPAN_NS),
            to = g_rand_int_range(random, from, SPAN_NS);
        uint64_t truth[HOLDERS] = {0}, total_ns = 0;
        charge_slowly(released_by, from, to, truth);
        struct stretches stretches = releases_split(releases, ADDRESS, from, to, false);
        for (uint32_t holder = 0; holder < HOLDERS; holder++) {
            uint64_t ns = ns_of(stretches, holder);
            total_ns += ns;
            assert_true(is_lossy || is_cramped ? holder == NO_HOLDER || ns <= truth[holder]
                                               : ns == truth[holder]);
        }
        assert_int_equal(total_ns, to - from);
        releases_free(releases);
    }
}

TEST(a_stuck_wait_keeps_its_holder_while_other_locks_overflow_the_limit)
{
    struct releases *releases = releases_new(1000, 0);
    releases_add(releases, ADDRESS, (struct release){10, 2, 1});
    for (uint64_t time = 0; time < 100000; time++)
        releases_add(releases, ADDRESS + 1 + time % 16, (struct release){time, 1, 1});
    releases_add(releases, ADDRESS, (struct release){100000, 3, 1});
    assert_int_equal(ns_of(releases_split(releases, ADDRESS, 10, 100000, true), 3), 99990);
    assert_true(ns_of(releases_split(releases, ADDRESS + 1, 0, 100000, true), NO_HOLDER) > 90000);
    releases_free(releases);
}

static struct profile *profile_by(const char *keys)
{
    struct grouping grouping = {0};
    assert_true(grouping_add(&grouping, keys, NULL));
    struct profile *profile = profile_new(&grouping);
    profile_add_details(profile);
    return profile;
}

/* Half of the waits are for block 7, and nearly all others for a block and query of their own. */
static struct context_ref *random_context_ref(GRand *random)
{
    uint32_t block = g_rand_boolean(random) ? 7 : g_rand_int_range(random, 8, 1000000);
    g_autofree char *query = g_strdup_printf("SELECT %u", block);
    return context_ref_new(&(struct context){
        .pid = g_rand_int_range(random, 0, HOLDERS),
        .query = name_intern(query),
        .target = {.address = ADDRESS, .instance = {g_quark_from_string("index"), block + 1}}});
}

static struct amount add_randomly(struct profile *profile, int waits)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct aggregator *aggregator = aggregator_new(profile);
    struct amount sum = {0};
    for (int i = 1; i <= waits; i++) {
        uint64_t now_ns = UINT64_C(100) * i;
        struct traced_waits wait = {
            .amount = {.count = 1, .beaten = i % 3, .unfinished = i % 1000 == 0},
            .was_queued = i % 5,
            .start_ns = now_ns};
        wait.amount.wait_ns = g_rand_int_range(random, 0, 500);
        wait.amount.sleep_ns = g_rand_int(random) % (wait.amount.wait_ns + 1);
        wait.amount.woken_ns = g_rand_int(random) % (wait.amount.sleep_ns + 1);
        wait.last_woken_ns = g_rand_int(random) % (wait.amount.woken_ns + 1);
        struct context_ref *context_ref = random_context_ref(random);
        assert_true(aggregator_add_waits(aggregator, context_ref, &wait));
        divider_add_release(aggregator->divider, context_ref, ADDRESS,
                            now_ns + g_rand_int_range(random, 0, 300));
        context_ref_release(context_ref);
        if (i % 100 == 0)
            divider_progress(aggregator->divider, now_ns, now_ns, now_ns);
        if (i % 1500 == 0)
            divider_note_loss(aggregator->divider, false);
        sum.wait_ns += wait.amount.wait_ns;
        sum.sleep_ns += wait.amount.sleep_ns;
        sum.woken_ns += wait.amount.woken_ns;
        sum.beaten += wait.amount.beaten;
    }
    aggregator_finish(aggregator);
    aggregator_free(aggregator);
    return sum;
}

static void assert_adds_up(const struct profile *profile, struct amount sum, uint64_t waits)
{
    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    struct row total = {0};
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        assert_true(row->woken_ns <= row->sleep_ns && row->sleep_ns <= row->wait_ns);
        assert_true(row->lengths.count <= waits);
        row_merge(&total, row);
    }
    assert_int_equal(profile->waits, waits);
    assert_true(total.lengths.count == waits || grouping_splits_waits(&profile->grouping));
    assert_int_equal(total.wait_ns, sum.wait_ns);
    assert_int_equal(total.sleep_ns, sum.sleep_ns);
    assert_int_equal(total.woken_ns, sum.woken_ns);
    assert_int_equal(total.beaten, sum.beaten);
    histogram_clear(&total.lengths);
}

TEST(rows_add_up_whatever_the_keys)
{
    static const char *const lists[] = {"lock", "state", "holder,pid", "holder_query,outcome",
                                        "holder_site"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_autoptr(Profile) profile = profile_by(lists[i]);
        assert_adds_up(profile, add_randomly(profile, 4000), 4000);
    }
}

TEST(details_stay_small_add_up_and_keep_what_is_hot)
{
    g_autoptr(Profile) profile = profile_by("lock");
    struct amount sum = add_randomly(profile, 80000);
    for (size_t i = 0; i < DETAIL_HOLDER_TIMES; i++) {
        assert_adds_up(profile->details[i], sum, 80000);
        assert_true(g_hash_table_size(profile->details[i]->rows) < 20000);
    }
    g_autoptr(GPtrArray) targets = profile_ranking(profile->details[DETAIL_TARGETS]);
    const struct row *hottest = targets->pdata[0];
    assert_int_equal(hottest->context.target.instance.block_plus_one, 8);
    assert_true(hottest->wait_ns > sum.wait_ns / 100 * 49);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(losses_and_limits_make_time_unknown_but_never_blame_the_wrong_holder),
        cmocka_unit_test(a_stuck_wait_keeps_its_holder_while_other_locks_overflow_the_limit),
        cmocka_unit_test(rows_add_up_whatever_the_keys),
        cmocka_unit_test(details_stay_small_add_up_and_keep_what_is_hot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
