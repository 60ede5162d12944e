/*
 *   switch          from_ns                      to_ns, and the next switch
 *     |-- settling --|--------- measured ----------|
 *
 * The queues and the half-done work that one strategy leaves are gone once the transactions under
 * way have ended. So a slice settles for about the 99th percentile of the latency, and is five
 * times as long. Beyond that, shorter is better: the machine's speed drifts.
 *
 * A transaction counts where it ends. Its latency belongs where its middle is, or else one that a
 * strategy has starved would be charged to the next, or lost in its settling.
 */
#include "cli/compare/load_run.h"

#include "cli/cluster/load.h"
#include "common/fail.h"
#include "common/process.h"
#include "tracer/server/connection.h"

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

/* pgbench writes its log a hundred lines at a time, which takes a slow load long. */
#define FIRST_LINES_NS (5 * NS_PER_S)

/* No transaction costs a server less. */
#define LEAST_CPU_NS 1000

struct slice {
    uint64_t from_ns, to_ns;
    size_t arm;
    bool is_spoiled; /* something else was in force for a part of it */
    struct tally tally;
};

struct visit {
    struct comparison *comparison;
    const struct plan *plan;
    const struct site *site;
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

uint64_t visit_shortest_slice_ns(const struct plan *plan)
{
    return plan->load_lists_transactions ? SHORTEST_SLICE_NS : COUNT_LAG_NS + COUNT_PERIOD_NS;
}

uint64_t visit_shortest_ns(const struct plan *plan)
{
    uint64_t block_ns = plan->arm_count * MAX(plan->slice_ns, visit_shortest_slice_ns(plan));
    uint64_t blocks = (FEWEST_PAIRS + plan->rounds - 1) / plan->rounds;
    return blocks * block_ns * warm_up_parts(plan) / (warm_up_parts(plan) - 1);
}

static struct slice *slice_at(const struct visit *visit, uint64_t ns)
{
    struct slice *slices = (struct slice *)visit->slices->data;
    size_t low = 0, high = visit->slices->len;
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
    struct visit *visit = data;
    visit->has_lines = true;
    uint64_t end_ns = transaction->end_unix_ns - visit->unix_offset_ns;
    struct slice *slice = slice_at(visit, end_ns);
    if (slice) {
        double *counts[] = {[OUTCOME_DONE] = &slice->tally.transactions,
                            [OUTCOME_FAILED] = &slice->tally.failed,
                            [OUTCOME_SKIPPED] = &slice->tally.skipped};
        *counts[transaction->outcome] += visit->load.weight;
    }
    slice = slice_at(visit, end_ns - transaction->latency_ns / 2);
    if (slice && transaction->outcome == OUTCOME_DONE)
        histogram_add(&slice->tally.latencies, transaction->latency_ns, 1);
}

static bool may_go_on(const struct visit *visit)
{
    return !interrupt_received() && (!visit->load.job || child_is_running(&visit->load.job->child));
}

static void try_arm(const struct visit *visit, const struct arm *arm)
{
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        if (arm->strategies[family] != NO_STRATEGY && live_require_active(visit->site->live, NULL))
            control_override(visit->site->live, family, arm->strategies[family], LEASE_NS);
}

/* Renews the lease, which runs out if we are suspended, and which `set --reset` ends. */
static bool hold_until(const struct visit *visit, struct slice *slice, uint64_t deadline_ns)
{
    const struct arm *arm = &visit->plan->arms[slice->arm];
    for (uint64_t now; (now = now_ns()) < deadline_ns && may_go_on(visit);) {
        interrupt_sleep(MIN(deadline_ns - now, RENEWAL_NS));
        slice->is_spoiled |= now_ns() - now > LEASE_NS;
        for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
            slice->is_spoiled |=
                arm->strategies[family] != NO_STRATEGY &&
                arm->strategies[family] != control_in_force(visit->site->live, family, 0);
        try_arm(visit, arm);
    }
    return may_go_on(visit);
}

/* Adds the server's running totals to the tally, or with a sign of -1 takes them off. */
static bool add_totals(struct visit *visit, struct slice *slice, double sign)
{
    const struct live *live = visit->site->live;
    struct tally *tally = &slice->tally;
    uint64_t cpu_ns, commits = 0, rollbacks = 0;
    if (!live_require_active(live, &visit->error))
        return false;
    if (!server_cpu_ns(&live->server, &cpu_ns))
        return fail(&visit->error, "the server has stopped" HINT "see its log");
    if (visit->connection &&
        !connection_count(visit->connection, &commits, &rollbacks, &visit->error))
        return false;
    tally->cpu_ns += sign * (double)cpu_ns;
    tally->transactions += sign * (double)commits;
    tally->failed += sign * (double)rollbacks;

    struct wait_totals totals[NAME_LIMIT];
    uint64_t wait_ns = 0, runs[FAMILY_COUNT][STRATEGY_COUNT];
    live_totals(live, totals);
    for (size_t lock = 0; lock < NAME_LIMIT; lock++)
        wait_ns += totals[lock].wait_ns;
    tally->wait_ns += sign * (double)wait_ns;
    control_runs(live, runs);
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        enum strategy strategy = visit->plan->arms[slice->arm].strategies[family];
        if (strategy != NO_STRATEGY)
            tally->runs[family] += sign * (double)runs[family][strategy];
    }
    return true;
}

static bool run_slice(struct visit *visit, size_t arm, uint64_t slice_ns, uint64_t settle_ns)
{
    struct slice slice = {.arm = arm};
    try_arm(visit, &visit->plan->arms[arm]);
    uint64_t switched_ns = now_ns();
    /* Only now, while nothing is measured and every slice that a line can belong to is known. */
    if (visit->load.log)
        pgbench_log_read(visit->load.log, take_transaction, visit);
    if (!hold_until(visit, &slice, switched_ns + settle_ns))
        return false;
    slice.from_ns = now_ns();
    if (!add_totals(visit, &slice, -1) ||
        !hold_until(visit, &slice, slice.from_ns + slice_ns - settle_ns))
        return false;
    slice.to_ns = now_ns();
    if (!add_totals(visit, &slice, 1))
        return false;
    slice.tally.seconds = (double)(slice.to_ns - slice.from_ns) / NS_PER_S;
    if (visit->connection) {
        /* The statistics were reset, or lost in a crash. */
        slice.is_spoiled |= slice.tally.transactions < 0;
        /* One commit was our own. */
        slice.tally.transactions = MAX(slice.tally.transactions - 1, 0);
    }
    g_array_append_val(visit->slices, slice);
    return true;
}

static bool run_block(struct visit *visit, uint64_t slice_ns, uint64_t settle_ns)
{
    size_t order[ARM_LIMIT], count = visit->plan->arm_count;
    shuffle(visit->site->random, order, count);
    for (size_t i = 0; i < count; i++)
        if (!run_slice(visit, order[i], slice_ns, settle_ns))
            return false;
    return true;
}

static void await_first_lines(struct visit *visit)
{
    uint64_t deadline_ns = UINT64_MAX;
    while (visit->load.log && !visit->has_lines && now_ns() < deadline_ns && may_go_on(visit)) {
        if (pgbench_log_read(visit->load.log, take_transaction, visit))
            deadline_ns = MIN(deadline_ns, now_ns() + FIRST_LINES_NS);
        interrupt_sleep(JOB_POLL_NS);
    }
}

/* Gives every arm a turn, and returns the worst p99 latency among them; 0 if none is known. */
static uint64_t warm_up(struct visit *visit)
{
    const struct plan *plan = visit->plan;
    uint64_t length_ns = plan->is_open_ended
                             ? OPEN_ENDED_WARM_UP_NS
                             : MIN(plan->visit_ns / warm_up_parts(plan), LONGEST_WARM_UP_NS);
    /* The first transactions of a connection are not typical. */
    struct slice cold = {0};
    try_arm(visit, &plan->arms[0]);
    if (hold_until(visit, &cold, now_ns() + length_ns / 3) &&
        run_block(visit, length_ns * 2 / 3 / plan->arm_count, 0) && visit->load.log)
        pgbench_log_read(visit->load.log, take_transaction, visit);

    uint64_t worst_ns = 0;
    for (guint i = 0; i < visit->slices->len; i++) {
        struct tally *tally = &g_array_index(visit->slices, struct slice, i).tally;
        worst_ns = MAX(worst_ns, histogram_percentile(&tally->latencies, 99));
    }
    g_array_set_size(visit->slices, 0);
    return worst_ns;
}

static void fit_slices(const struct plan *plan, struct point *point, uint64_t p99_ns,
                       uint64_t left_ns)
{
    uint64_t all_ns = left_ns * plan->rounds;
    uint64_t longest_ns = MIN(all_ns / WANTED_BLOCKS, left_ns) / plan->arm_count;
    uint64_t wanted_ns = p99_ns ? SETTLING_PARTS * p99_ns : longest_ns;
    wanted_ns = MIN(MAX(wanted_ns, MAX(USUAL_SLICE_NS, all_ns / MOST_SLICES)), longest_ns);
    if (plan->load_lists_transactions) {
        point->slice_ns = plan->slice_ns ?: MAX(wanted_ns, SHORTEST_SLICE_NS);
        point->settle_ns = point->slice_ns / SETTLING_PARTS;
    } else {
        uint64_t slice_ns = plan->slice_ns ?: MIN(wanted_ns, SETTLING_PARTS * COUNT_LAG_NS);
        uint64_t periods =
            (MAX(slice_ns, visit_shortest_slice_ns(plan)) - COUNT_LAG_NS) / COUNT_PERIOD_NS;
        point->settle_ns = COUNT_LAG_NS;
        point->slice_ns = COUNT_LAG_NS + periods * COUNT_PERIOD_NS;
    }
}

static void measure(struct visit *visit, struct point *point)
{
    const struct plan *plan = visit->plan;
    await_first_lines(visit);
    uint64_t start_ns = now_ns(), end_ns = start_ns + plan->visit_ns, p99_ns = warm_up(visit);
    if (!point->slice_ns)
        fit_slices(plan, point, p99_ns, end_ns - MIN(end_ns, now_ns()));
    uint64_t half_block_ns = plan->arm_count * point->slice_ns / 2;
    while (!visit->error && run_block(visit, point->slice_ns, point->settle_ns) &&
           (plan->is_open_ended || now_ns() + half_block_ns < end_ns))
        continue;
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        control_override(visit->site->live, family, NO_STRATEGY, 0);

    uint64_t lasted_ns = now_ns() - start_ns;
    if (!may_go_on(visit) && !interrupt_received() && !plan->load_sets_length &&
        lasted_ns < plan->visit_ns * 9 / 10)
        comparison_note(visit->comparison, "The load ended early, after %s of %s.",
                        duration_format(lasted_ns).text, duration_format(plan->visit_ns).text);
}

static bool is_sound(const struct visit *visit, const struct slice *block)
{
    for (size_t i = 0; i < visit->plan->arm_count; i++) {
        if (block[i].is_spoiled) {
            comparison_note(visit->comparison,
                            "Blocks were left out in which the comparison was "
                            "suspended, or strategies or statistics were reset.");
            return false;
        }
        if (visit->load.job &&
            block[i].to_ns + visit->unix_offset_ns > visit->load.logged_until_unix_ns)
            return false;
    }
    return true;
}

static bool reached_server(const struct visit *visit)
{
    double transactions = 0, cpu_ns = 0;
    for (guint i = 0; i < visit->slices->len; i++) {
        transactions += g_array_index(visit->slices, struct slice, i).tally.transactions;
        cpu_ns += g_array_index(visit->slices, struct slice, i).tally.cpu_ns;
    }
    return visit->connection || cpu_ns >= transactions * LEAST_CPU_NS;
}

/* Returns whether there were any. */
static bool keep_blocks(struct visit *visit, struct point *point)
{
    size_t arms = visit->plan->arm_count;
    struct tally round[ARM_LIMIT] = {0};
    for (size_t first = 0; first + arms <= visit->slices->len; first += arms) {
        struct slice *block = &g_array_index(visit->slices, struct slice, first);
        if (!is_sound(visit, block))
            continue;
        for (struct slice *slice = block; slice < block + arms; slice++) {
            tally_add(&round[slice->arm], &slice->tally);
            g_array_append_val(point->series[slice->arm].blocks, slice->tally);
            slice->tally = (struct tally){0};
        }
    }
    for (size_t arm = 0; arm < arms && round[0].seconds > 0; arm++)
        g_array_append_val(point->series[arm].rounds, round[arm]);
    return round[0].seconds > 0;
}

static void clear_slice(void *slice)
{
    tally_clear(&((struct slice *)slice)->tally);
}

static void conclude(struct visit *visit, struct point *point)
{
    if (visit->load.job)
        load_finish(&visit->load, take_transaction, visit, visit->error ? NULL : &visit->error);
    if (!visit->error && !reached_server(visit))
        fail(&visit->error,
             "the load ran on some other server than the one with pid %d" HINT
             "check pgbench's -h and -p, and PGHOST and PGPORT",
             visit->site->live->server.pid);
    else if (!keep_blocks(visit, point) && !visit->error && !interrupt_received())
        fail(&visit->error,
             "the load ended before every strategy had had a turn" HINT "make it run for longer");
}

bool visit_run(struct comparison *comparison, struct point *point, const struct site *site,
               GError **error)
{
    const struct plan *plan = &comparison->plan;
    g_autoptr(GArray) slices = g_array_new(FALSE, FALSE, sizeof(struct slice));
    g_array_set_clear_func(slices, clear_slice);
    struct visit visit = {
        .comparison = comparison,
        .plan = plan,
        .site = site,
        .unix_offset_ns = g_get_real_time() * NS_PER_US - now_ns(),
        .slices = slices,
    };
    if ((plan->load_lists_transactions ||
         (visit.connection = connection_open(&site->live->server, &visit.error))) &&
        (!*plan->command || load_start(&visit.load, site->scratch, plan->command, point->clients,
                                       plan->visit_ns, &visit.error))) {
        measure(&visit, point);
        conclude(&visit, point);
    }
    connection_close(visit.connection);
    if (visit.error)
        g_propagate_error(error, visit.error);
    return !visit.error;
}
