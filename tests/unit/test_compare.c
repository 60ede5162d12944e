#include <glib/gstdio.h>
#include <math.h>

#include "cli/cluster/pgbench.h"
#include "cli/compare/load_run.h"
#include "cli/compare/results.h"
#include "common/units.h"
#include "tests/unit/unit.h"

#define SEED 3
#define TRIALS 400
#define MOST_BLOCKS 300

struct world {
    size_t blocks;
    double per_slice, effect; /* transactions under stock, and the true ratio */
    double effect_swing;      /* how much the effect itself comes and goes */
};

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

static double wander(GRand *random, double last, double memory)
{
    return memory * last + sqrt(1 - memory * memory) * normal(random);
}

/* A machine that slows by a third over the run, wanders by 15%, and now and then stalls. */
static struct ratio simulate(GRand *random, const struct world *world)
{
    static struct counters sides[2][MOST_BLOCKS];
    double speed = normal(random), swing = normal(random);
    for (size_t block = 0; block < world->blocks; block++) {
        size_t order[2];
        shuffle(random, order, 2);
        swing = wander(random, swing, 0.7);
        for (size_t i = 0; i < 2; i++) {
            speed = wander(random, speed, 0.9);
            double seconds = g_rand_double_range(random, 0.9, 1.1);
            double mean = world->per_slice * seconds * exp(0.15 * speed) *
                          (1 - (double)block / (double)world->blocks / 3) *
                          (g_rand_double(random) < 0.02 ? 0.5 : 1) *
                          (order[i] ? world->effect * (1 + world->effect_swing * swing) : 1);
            sides[order[i]][block] = (struct counters){
                .seconds = seconds,
                .transactions = fmax(0, round(mean + sqrt(mean) * normal(random))),
            };
        }
    }
    return counters_ratio(sides[1], sides[0], world->blocks, MEASURE_TPS);
}

static bool covers(struct ratio ratio, double truth)
{
    return ratio.low <= truth && truth <= ratio.high;
}

TEST(intervals_cover_the_truth_about_19_times_in_20)
{
    static const struct world worlds[] = {
        {275, 2000, 1, 0}, {30, 2000, 1, 0}, {6, 2000, 1, 0},
        {100, 5, 1, 0},    {100, 5, 2, 0},   {300, 2000, 1.5, 0.15},
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t i = 0; i < G_N_ELEMENTS(worlds); i++) {
        int covered = 0;
        for (int trial = 0; trial < TRIALS; trial++)
            covered += covers(simulate(random, &worlds[i]), worlds[i].effect);
        print_message("# world %zu: %d of %d\n", i, covered, TRIALS);
        assert_in_range(covered, TRIALS * 90 / 100, TRIALS * 985 / 1000);
    }
}

TEST(two_percent_shows_through_drift_many_times_as_large)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    int found = 0;
    for (int trial = 0; trial < 100; trial++)
        found += simulate(random, &(struct world){275, 2000, 1.02, 0}).low > 1;
    assert_in_range(found, 55, 100);
}

TEST(p99_intervals_cover_the_truth)
{
    enum { BLOCKS = 10, PER_SLICE = 200, ROUNDS = 60 };
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    int covered = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct counters sides[2][BLOCKS] = {0};
        for (int i = 0; i < 2 * BLOCKS * PER_SLICE; i++)
            histogram_add(&sides[i % 2][i / 2 % BLOCKS].latencies,
                          (uint64_t)((i % 2 ? 3e6 : 2e6) * exp(normal(random) / 2)), 1);
        struct ratio ratio = counters_ratio(sides[1], sides[0], BLOCKS, MEASURE_P99);
        covered += covers(ratio, 1.5);
        assert_true(ratio.low > 1);
        for (int i = 0; i < 2 * BLOCKS; i++)
            counters_clear(&sides[i % 2][i / 2]);
    }
    assert_in_range(covered, ROUNDS * 88 / 100, ROUNDS);
}

TEST(what_cannot_be_known_has_no_number)
{
    struct counters busy[3], idle[3];
    for (int i = 0; i < 3; i++) {
        busy[i] = (struct counters){.seconds = 1, .transactions = 10 + i};
        idle[i] = (struct counters){.seconds = 1};
    }
    assert_true(isnan(counters_ratio(busy, idle, 3, MEASURE_TPS).value));
    assert_true(isnan(counters_ratio(idle, busy, 3, MEASURE_TPS).low));
    assert_true(isnan(counters_ratio(idle, busy, 3, MEASURE_CPU).value));
    assert_true(isnan(counters_ratio(busy, busy, 3, MEASURE_P99).value));
    assert_true(isnan(counters_ratio(busy, busy, 2, MEASURE_TPS).low));
    assert_true(isnan(counters_ratio(busy, busy, 0, MEASURE_TPS).value));
}

TEST(every_order_is_as_likely)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    int counts[3][3] = {0};
    for (int i = 0; i < 6000; i++) {
        size_t order[3];
        shuffle(random, order, 3);
        counts[order[0]][order[1]]++;
    }
    for (int i = 0; i < 9; i++)
        assert_in_range(counts[i / 3][i % 3], i % 4 ? 900 : 0, i % 4 ? 1100 : 0);
}

#define OPTIONS(...) pgbench_options((char *[]){__VA_ARGS__, NULL})

TEST(pgbench_commands_are_read_as_pgbench_does)
{
    assert_int_equal(OPTIONS("/usr/bin/pgbench", "db", "-nST30").seconds, 30);
    assert_int_equal(OPTIONS("pgbench", "--time=7", "--client", "9").clients, 9);
    assert_int_equal(OPTIONS("taskset", "-c", "1", "pgbench").program, 3);
    assert_int_equal(OPTIONS("taskset", "-c", "1", "pgbench").clients, 0);
    assert_int_equal(OPTIONS("ssh", "host", "pgbench").program, -1);
    assert_true(OPTIONS("pgbench", "-t", "5").counts_transactions);
    assert_false(OPTIONS("pgbench", "-f", "-t", "-Mprepared").counts_transactions);
    assert_true(OPTIONS("pgbench", "dbname=x port=5433").names_server);
    assert_true(OPTIONS("pgbench", "--dbname=postgresql://there/x").names_server);
    assert_false(OPTIONS("pgbench", "-D", "port=1", "--protocol", "prepared", "x").names_server);
    assert_string_equal(OPTIONS("pgbench", "--log-prefix=mine", "-l").log_prefix, "mine");
    assert_null(OPTIONS("pgbench", "-L", "5").log_prefix);
}

TEST(pgbench_d_is_read_as_each_version_does)
{
    static char *const databases[] = {"-dinventory", "-dtest", "-dprod", "-dlogs", "-ndhr"};
    for (size_t i = 0; i < G_N_ELEMENTS(databases); i++) {
        struct pgbench_options options =
            pgbench_arguments((char *[]){"pgbench", databases[i], "-c4", NULL}, 17);
        assert_false(options.initializes || options.counts_transactions || options.names_server ||
                     options.log_prefix);
        assert_int_equal(options.clients, 4);
    }
    assert_true(pgbench_arguments((char *[]){"pgbench", "-dport=1", NULL}, 18).names_server);
    assert_true(pgbench_arguments((char *[]){"pgbench", "-dh", "there", NULL}, 16).names_server);
    assert_int_equal(pgbench_arguments((char *[]){"pgbench", "-dT30", NULL}, 13).seconds, 30);
    assert_int_equal(pgbench_arguments((char *[]){"pgbench", "-d", "-T5", NULL}, 16).seconds, 5);
    /* That pgbench refuses this command itself, and says why. */
    assert_false(pgbench_arguments((char *[]){"pgbench", "-dinventory", NULL}, 16).initializes);
    assert_false(OPTIONS("pgbench", "--username", "-i").initializes);
    assert_int_equal(OPTIONS("pgbench", "--random-seed", "-1", "--cl=3").clients, 3);
}

TEST(a_ratio_needs_something_to_divide_by)
{
    struct counters tried[6], base[6];
    for (int i = 0; i < 6; i++) {
        tried[i] = (struct counters){.seconds = 1, .transactions = 1000, .wait_ns = 500000 + i};
        base[i] = (struct counters){.seconds = 1, .transactions = 1000, .wait_ns = 500 + i};
    }
    assert_true(isnan(counters_ratio(tried, base, 6, MEASURE_WAIT).value));
    for (int i = 0; i < 6; i++)
        base[i].wait_ns = i ? 0 : 60000;
    assert_true(isnan(counters_ratio(tried, base, 6, MEASURE_WAIT).value));
    for (int i = 0; i < 6; i++)
        base[i].wait_ns = 250000;
    assert_float_equal(counters_ratio(tried, base, 6, MEASURE_WAIT).value, 2, 0.01);
}

/* A sweep of 1 and 2 clients, in which ttas does as well as stock and runs this often. */
static char *written_results(results_writer *write, double runs)
{
    struct variant variant = {0};
    struct comparison comparison = {
        .plan = {.candidates =
                     {{{[FAMILY_SPINLOCK] = STRATEGY_STOCK, [FAMILY_LWLOCK] = NO_STRATEGY},
                       "stock"},
                      {{[FAMILY_SPINLOCK] = STRATEGY_TTAS, [FAMILY_LWLOCK] = NO_STRATEGY}, "ttas"}},
                 .candidate_count = 2,
                 .variants = g_array_append_val(g_array_new(0, 0, sizeof variant), variant),
                 .clients = g_array_set_size(g_array_new(0, 1, sizeof(unsigned)), 2)},
        .scenarios = g_array_set_size(g_array_new(0, 1, sizeof(struct scenario)), 2),
        .notes = g_ptr_array_new()};
    for (unsigned i = 0; i < 2; i++) {
        struct scenario *scenario = comparison_scenario(&comparison, 0, i);
        *scenario = (struct scenario){.variant = &variant, .clients = i + 1, .slice_ns = NS_PER_S};
        for (int candidate = 0; candidate < 2; candidate++) {
            GArray *blocks = g_array_new(0, 0, sizeof(struct counters));
            for (int block = 0; block < 10; block++) {
                struct counters counters = {.seconds = 1,
                                            .transactions = 1000 + (block + candidate) % 2};
                counters.runs[FAMILY_SPINLOCK] = block ? 0 : runs;
                g_array_append_val(blocks, counters);
            }
            scenario->series[candidate].blocks = scenario->series[candidate].rounds = blocks;
        }
    }
    results_work_out(&comparison);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    write(out, &comparison);
    fclose(out);
    return text;
}

TEST(too_little_evidence_is_called_that_in_every_format)
{
    results_writer *const writers[] = {results_write_text, results_write_json, results_write_csv,
                                       results_write_svg};
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
        g_autofree char *few = written_results(writers[i], 3);
        g_autofree char *many = written_results(writers[i], 5000);
        assert_non_null(strstr(few, "too little data"));
        assert_null(strstr(few, "no measurable difference"));
        assert_non_null(strstr(many, "no measurable difference"));
        assert_true((strstr(few, "1.00x?") != NULL) == (writers[i] == results_write_text));
        assert_null(strstr(many, "1.00x?"));
    }
    assert_string_equal(ratio_verdict((struct ratio){1, 0.4, 2.5}), "too little data");
    assert_string_equal(ratio_verdict((struct ratio){3, 1.5, 6}), "faster");
}

static void keep(const struct transaction *transaction, void *kept)
{
    g_array_append_vals(kept, transaction, 1);
}

TEST(a_log_reads_the_same_however_it_is_cut)
{
    static const char text[] = "0 1 250 0 1700000000 5\n"
                               "1 1 skipped 0 1700000001 0 99\n"
                               "not a transaction\n"
                               "0 2 serialization 0 1700000002 0\n"
                               "0 3 999 0 17000";
    for (size_t cut = 0; cut < sizeof text; cut++) {
        g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
        g_autofree char *prefix = g_build_filename(directory, "log", NULL);
        g_autofree char *path = g_strconcat(prefix, ".7", NULL);
        g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct transaction));
        struct pgbench_log *log = pgbench_log_new(prefix, 7, true);
        assert_false(pgbench_log_read(log, keep, kept));
        FILE *file = fopen(path, "w");
        fwrite(text, 1, cut, file);
        fflush(file);
        assert_true(pgbench_log_read(log, keep, kept));
        fputs(text + cut, file);
        fclose(file);
        pgbench_log_read(log, keep, kept);

        const struct transaction *each = (struct transaction *)kept->data;
        assert_int_equal(kept->len, 3);
        assert_int_equal(each[0].latency_ns, 250 * NS_PER_US);
        assert_int_equal(each[0].end_unix_ns, 1700000000 * NS_PER_S + 5 * NS_PER_US);
        assert_int_equal(each[1].outcome, OUTCOME_SKIPPED);
        assert_int_equal(each[2].outcome, OUTCOME_FAILED);
        assert_int_equal(pgbench_log_complete_until(log), 1700000002 * NS_PER_S);
        pgbench_log_free(log);
        assert_int_equal(g_rmdir(directory), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_cover_the_truth_about_19_times_in_20),
        cmocka_unit_test(two_percent_shows_through_drift_many_times_as_large),
        cmocka_unit_test(p99_intervals_cover_the_truth),
        cmocka_unit_test(what_cannot_be_known_has_no_number),
        cmocka_unit_test(every_order_is_as_likely),
        cmocka_unit_test(pgbench_commands_are_read_as_pgbench_does),
        cmocka_unit_test(pgbench_d_is_read_as_each_version_does),
        cmocka_unit_test(a_ratio_needs_something_to_divide_by),
        cmocka_unit_test(too_little_evidence_is_called_that_in_every_format),
        cmocka_unit_test(a_log_reads_the_same_however_it_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
