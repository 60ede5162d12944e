/*
 *   switch          from_ns                      to_ns, and the next switch
 *     |-- settling --|--------- measured ----------|
 *
 * The effects of the previous strategy are gone once the transactions under way have ended. So a
 * slice settles for about the 99th percentile of the latency, and is five times as long in all. It
 * should be no longer than that, because the machine's speed drifts.
 *
 * A transaction is counted in the slice where it ends, and its latency in the slice that holds its
 * midpoint. Otherwise one that a strategy had starved would be charged to the next strategy.
 */
#include "cli/compare/load_run.h"

#include "cli/cluster/load.h"
#include "common/fail.h"
#include "common/process.h"
#include "tracer/server/connection.h"
#include "tracer/snapshot/totals.h"

#define LEASE_NS (2 * NS_PER_S)
#define RENEWAL_NS (200 * NS_PER_MS)

#define SETTLING_PARTS 5
#define SHORTEST_SLICE_NS (10 * NS_PER_MS)
#define USUAL_SLICE_NS (100 * NS_PER_MS)
#define WANTED_BLOCKS 10
#define MOST_SLICES 10000

/* A restart also empties the server's caches. */
#define WARM_UP_PARTS 12
#define WARM_UP_PARTS_AFTER_RESTART 5
#define LONGEST_WARM_UP_NS (30 * NS_PER_S)
#define OPEN_ENDED_WARM_UP_NS NS_PER_S

/* pgbench writes its log about a hundred lines at a time, so a slow load logs nothing at first. */
#define FIRST_LINES_NS (5 * NS_PER_S)

/* Every transaction costs at least this. If the server used less, the load ran elsewhere. */
#define LEAST_CPU_NS 1000

struct slice {
    uint64_t from_ns, to_ns;
    size_t candidate;
    bool is_spoiled; /* another strategy was in force for a part of it */
    struct counters counters;
};

struct run_state {
    struct comparison *comparison;
    const struct plan *plan;
    const struct live *live;
    struct load load;           /* without a job if there is no command */
    struct pg_conn *connection; /* NULL if the load lists its transactions */
    uint64_t unix_offset_ns;
    bool has_lines;
    GArray *slices;
    GError *error;
};

void shuffle(GRand *random, size_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = g_rand_int_range(random, 0, (gint32)i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

static unsigned warm_up_parts(const struct plan *plan)
{
    return plan->rounds > 1 ? WARM_UP_PARTS_AFTER_RESTART : WARM_UP_PARTS;
}

uint64_t load_run_shortest_slice_ns(const struct plan *plan)
{
    return plan->load_lists_transactions ? SHORTEST_SLICE_NS : COUNT_LAG_NS + COUNT_PERIOD_NS;
}

uint64_t load_run_shortest_ns(const struct plan *plan)
{
    uint64_t block_ns =
        plan->candidate_count * MAX(plan->slice_ns, load_run_shortest_slice_ns(plan));
    uint64_t blocks = (FEWEST_PAIRS + plan->rounds - 1) / plan->rounds;
    return blocks * block_ns * warm_up_parts(plan) / (warm_up_parts(plan) - 1);
}

static struct slice *slice_at(const struct run_state *run, uint64_t ns)
{
    struct slice *slices = (struct slice *)run->slices->data;
    size_t low = 0, high = run->slices->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ns < slices[middle].from_ns)
            high = middle;
        else if (ns >= slices[middle].to_ns)
            low = middle + 1;
        else
            return &slices[middle];
    }
    return NULL;
}

static void take_transaction(const struct transaction *transaction, void *data)
{
    struct run_state *run = data;
    run->has_lines = true;
    uint64_t end_ns = transaction->end_unix_ns - run->unix_offset_ns;
    struct slice *slice = slice_at(run, end_ns);
    if (slice) {
        double *counts[] = {[OUTCOME_DONE] = &slice->counters.transactions,
                            [OUTCOME_FAILED] = &slice->counters.failed,
                            [OUTCOME_SKIPPED] = &slice->counters.skipped};
        *counts[transaction->outcome] += run->load.weight;
    }
    slice = slice_at(run, end_ns - transaction->latency_ns / 2);
    if (slice && transaction->outcome == OUTCOME_DONE)
        histogram_add(&slice->counters.latencies, transaction->latency_ns, 1);
}

static bool should_continue(const struct run_state *run)
{
    return !interrupt_received() && (!run->load.job || child_is_running(&run->load.job->child));
}

static void apply_candidate(const struct run_state *run, const struct candidate *candidate)
{
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        if (candidate->strategies[family] != NO_STRATEGY && live_require_active(run->live, NULL))
            control_override(run->live, family, candidate->strategies[family], LEASE_NS);
}

/*
 * Keeps the slice's strategies in force. Their lease runs out if we are suspended, and `set
 * --reset` ends it; either spoils the slice.
 */
static bool hold_until(const struct run_state *run, struct slice *slice, uint64_t deadline_ns)
{
    const struct candidate *candidate = &run->plan->candidates[slice->candidate];
    for (uint64_t now; (now = now_ns()) < deadline_ns && should_continue(run);) {
        interrupt_sleep(MIN(deadline_ns - now, RENEWAL_NS));
        slice->is_spoiled |= now_ns() - now > LEASE_NS;
        for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
            slice->is_spoiled |=
                candidate->strategies[family] != NO_STRATEGY &&
                candidate->strategies[family] != control_in_force(run->live, family, 0);
        apply_candidate(run, candidate);
    }
    return should_continue(run);
}

/* Adds the server's running totals to the counters, or with a sign of -1 takes them off. */
static bool add_totals(struct run_state *run, struct slice *slice, double sign)
{
    const struct live *live = run->live;
    struct counters *counters = &slice->counters;
    uint64_t cpu_ns, commits = 0, rollbacks = 0;
    if (!live_require_active(live, &run->error))
        return false;
    if (!server_cpu_ns(&live->server, &cpu_ns))
        return fail(&run->error, "the server has stopped" HINT "see its log");
    if (run->connection && !connection_count(run->connection, &commits, &rollbacks, &run->error))
        return false;
    counters->cpu_ns += sign * (double)cpu_ns;
    counters->transactions += sign * (double)commits;
    counters->failed += sign * (double)rollbacks;

    struct wait_totals totals[NAME_LIMIT];
    uint64_t runs[FAMILY_COUNT][STRATEGY_COUNT];
    live_totals(live, totals);
    counters->wait_ns += sign * (double)wait_totals_sum(totals).wait_ns;
    control_runs(live, runs);
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        enum strategy strategy = run->plan->candidates[slice->candidate].strategies[family];
        if (strategy != NO_STRATEGY)
            counters->runs[family] += sign * (double)runs[family][strategy];
    }
    return true;
}

static bool run_slice(struct run_state *run, size_t candidate, uint64_t slice_ns,
                      uint64_t settle_ns)
{
    struct slice slice = {.candidate = candidate};
    apply_candidate(run, &run->plan->candidates[candidate]);
    uint64_t switched_ns = now_ns();
    /* The log is read now, while nothing is measured and all earlier slices are complete. */
    if (run->load.log)
        pgbench_log_read(run->load.log, take_transaction, run);
    if (!hold_until(run, &slice, switched_ns + settle_ns))
        return false;
    slice.from_ns = now_ns();
    if (!add_totals(run, &slice, -1) ||
        !hold_until(run, &slice, slice.from_ns + slice_ns - settle_ns))
        return false;
    slice.to_ns = now_ns();
    if (!add_totals(run, &slice, 1))
        return false;
    slice.counters.seconds = (double)(slice.to_ns - slice.from_ns) / NS_PER_S;
    if (run->connection) {
        /* The statistics were reset, or lost in a crash. */
        slice.is_spoiled |= slice.counters.transactions < 0;
        /* One commit was our own. */
        slice.counters.transactions = MAX(slice.counters.transactions - 1, 0);
    }
    g_array_append_val(run->slices, slice);
    return true;
}

static bool run_block(struct run_state *run, uint64_t slice_ns, uint64_t settle_ns)
{
    size_t order[CANDIDATE_LIMIT], count = run->plan->candidate_count;
    shuffle(run->comparison->random, order, count);
    for (size_t i = 0; i < count; i++)
        if (!run_slice(run, order[i], slice_ns, settle_ns))
            return false;
    return true;
}

static void await_first_lines(struct run_state *run)
{
    uint64_t deadline_ns = UINT64_MAX;
    while (run->load.log && !run->has_lines && now_ns() < deadline_ns && should_continue(run)) {
        if (pgbench_log_read(run->load.log, take_transaction, run))
            deadline_ns = MIN(deadline_ns, now_ns() + FIRST_LINES_NS);
        interrupt_sleep(JOB_POLL_NS);
    }
}

/* Runs every candidate once, and returns the worst p99 latency among them; 0 if none is known. */
static uint64_t warm_up(struct run_state *run)
{
    const struct plan *plan = run->plan;
    uint64_t length_ns = plan->is_open_ended
                             ? OPEN_ENDED_WARM_UP_NS
                             : MIN(plan->run_ns / warm_up_parts(plan), LONGEST_WARM_UP_NS);
    /* The first transactions of a connection are not typical. */
    struct slice cold = {0};
    apply_candidate(run, &plan->candidates[0]);
    if (hold_until(run, &cold, now_ns() + length_ns / 3) &&
        run_block(run, length_ns * 2 / 3 / plan->candidate_count, 0) && run->load.log)
        pgbench_log_read(run->load.log, take_transaction, run);

    uint64_t worst_ns = 0;
    for (guint i = 0; i < run->slices->len; i++) {
        struct counters *counters = &g_array_index(run->slices, struct slice, i).counters;
        worst_ns = MAX(worst_ns, histogram_percentile(&counters->latencies, 99));
    }
    g_array_set_size(run->slices, 0);
    return worst_ns;
}

static void fit_slices(const struct plan *plan, struct scenario *scenario, uint64_t p99_ns,
                       uint64_t left_ns)
{
    uint64_t all_ns = left_ns * plan->rounds;
    uint64_t longest_ns = MIN(all_ns / WANTED_BLOCKS, left_ns) / plan->candidate_count;
    uint64_t wanted_ns = p99_ns ? SETTLING_PARTS * p99_ns : longest_ns;
    wanted_ns = MIN(MAX(wanted_ns, MAX(USUAL_SLICE_NS, all_ns / MOST_SLICES)), longest_ns);
    if (plan->load_lists_transactions) {
        scenario->slice_ns = plan->slice_ns ?: MAX(wanted_ns, SHORTEST_SLICE_NS);
        scenario->settle_ns = scenario->slice_ns / SETTLING_PARTS;
    } else {
        uint64_t slice_ns = plan->slice_ns ?: MIN(wanted_ns, SETTLING_PARTS * COUNT_LAG_NS);
        uint64_t periods =
            (MAX(slice_ns, load_run_shortest_slice_ns(plan)) - COUNT_LAG_NS) / COUNT_PERIOD_NS;
        scenario->settle_ns = COUNT_LAG_NS;
        scenario->slice_ns = COUNT_LAG_NS + periods * COUNT_PERIOD_NS;
    }
}

static void measure(struct run_state *run, struct scenario *scenario)
{
    const struct plan *plan = run->plan;
    await_first_lines(run);
    uint64_t start_ns = now_ns(), end_ns = start_ns + plan->run_ns, p99_ns = warm_up(run);
    if (!scenario->slice_ns)
        fit_slices(plan, scenario, p99_ns, end_ns - MIN(end_ns, now_ns()));
    uint64_t half_block_ns = plan->candidate_count * scenario->slice_ns / 2;
    while (!run->error && run_block(run, scenario->slice_ns, scenario->settle_ns) &&
           (plan->is_open_ended || now_ns() + half_block_ns < end_ns))
        continue;
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        control_override(run->live, family, NO_STRATEGY, 0);

    uint64_t lasted_ns = now_ns() - start_ns;
    if (!should_continue(run) && !interrupt_received() && !plan->load_sets_length &&
        lasted_ns < plan->run_ns * 9 / 10)
        comparison_note(run->comparison, "The load ended early, after %s of %s.",
                        duration_format(lasted_ns).text, duration_format(plan->run_ns).text);
}

static bool is_valid_block(const struct run_state *run, const struct slice *block)
{
    for (size_t i = 0; i < run->plan->candidate_count; i++) {
        if (block[i].is_spoiled) {
            comparison_note(run->comparison,
                            "Some blocks were left out, because the comparison was suspended, or "
                            "strategies or statistics were reset.");
            return false;
        }
        if (run->load.job && block[i].to_ns + run->unix_offset_ns > run->load.logged_until_unix_ns)
            return false;
    }
    return true;
}

static bool reached_server(const struct run_state *run)
{
    double transactions = 0, cpu_ns = 0;
    for (guint i = 0; i < run->slices->len; i++) {
        transactions += g_array_index(run->slices, struct slice, i).counters.transactions;
        cpu_ns += g_array_index(run->slices, struct slice, i).counters.cpu_ns;
    }
    return run->connection || cpu_ns >= transactions * LEAST_CPU_NS;
}

/* Moves the valid blocks to the scenario, and returns whether there were any. */
static bool keep_blocks(struct run_state *run, struct scenario *scenario)
{
    size_t candidates = run->plan->candidate_count;
    struct counters round[CANDIDATE_LIMIT] = {0};
    for (size_t first = 0; first + candidates <= run->slices->len; first += candidates) {
        struct slice *block = &g_array_index(run->slices, struct slice, first);
        if (!is_valid_block(run, block))
            continue;
        for (struct slice *slice = block; slice < block + candidates; slice++) {
            counters_add(&round[slice->candidate], &slice->counters);
            g_array_append_val(scenario->series[slice->candidate].blocks, slice->counters);
            slice->counters = (struct counters){0};
        }
    }
    for (size_t candidate = 0; candidate < candidates && round[0].seconds > 0; candidate++)
        g_array_append_val(scenario->series[candidate].rounds, round[candidate]);
    return round[0].seconds > 0;
}

static void clear_slice(void *slice)
{
    counters_clear(&((struct slice *)slice)->counters);
}

static void conclude(struct run_state *run, struct scenario *scenario)
{
    if (run->load.job)
        load_finish(&run->load, take_transaction, run, run->error ? NULL : &run->error);
    if (!run->error && !reached_server(run))
        fail(&run->error,
             "the load ran on some other server than the one with pid %d" HINT
             "check pgbench's -h and -p, and PGHOST and PGPORT",
             run->live->server.pid);
    else if (!keep_blocks(run, scenario) && !run->error && !interrupt_received())
        fail(&run->error,
             "the load ended before every strategy was measured" HINT "make it run for longer");
}

bool load_run(struct comparison *comparison, struct scenario *scenario, GError **error)
{
    const struct plan *plan = &comparison->plan;
    g_autoptr(GArray) slices = g_array_new(FALSE, FALSE, sizeof(struct slice));
    g_array_set_clear_func(slices, clear_slice);
    struct run_state run = {
        .comparison = comparison,
        .plan = plan,
        .live = comparison->live,
        .unix_offset_ns = g_get_real_time() * NS_PER_US - now_ns(),
        .slices = slices,
    };
    if ((plan->load_lists_transactions ||
         (run.connection = connection_open(&run.live->server, &run.error))) &&
        (!*plan->command || load_start(&run.load, &comparison->scratch, plan->command,
                                       scenario->clients, plan->run_ns, &run.error))) {
        measure(&run, scenario);
        conclude(&run, scenario);
    }
    connection_close(run.connection);
    if (run.error)
        g_propagate_error(error, run.error);
    return !run.error;
}
