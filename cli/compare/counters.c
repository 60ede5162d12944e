/*
 * We take the ratio of sums, since a mean of ratios is biased when slices hold few transactions.
 *
 * Its interval comes from resampling whole pairs, which cancels drift that both sides share and
 * needs no model of the noise. Neighbouring pairs are first joined into batches, so that an effect
 * which comes and goes does not pass for many independent findings. Percentiles of the resamples
 * are too narrow when batches are few, so only their spread is used, with Student's t.
 */
#include "cli/compare/counters.h"

#include <glib.h>
#include <math.h>

#define MOST_BATCHES 20
#define RESAMPLES 500
#define RESAMPLING_SEED 1

/* What rounding two percentiles to the histogram's buckets adds to the error of their ratio. */
#define BUCKET_ERROR 0.007

static void add_counts(struct counters *into, const struct counters *from)
{
    into->seconds += from->seconds;
    into->transactions += from->transactions;
    into->failed += from->failed;
    into->skipped += from->skipped;
    into->cpu_ns += from->cpu_ns;
    into->wait_ns += from->wait_ns;
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        into->runs[family] += from->runs[family];
}

void counters_add(struct counters *into, const struct counters *from)
{
    add_counts(into, from);
    histogram_merge(&into->latencies, &from->latencies);
}

void counters_clear(struct counters *counters)
{
    histogram_clear(&counters->latencies);
    *counters = (struct counters){0};
}

static double quotient(double amount, double per)
{
    return per > 0 ? MAX(amount, 0) / per : NAN;
}

double counters_measure(const struct counters *counters, enum measure measure)
{
    switch (measure) {
    case MEASURE_TPS:
        return quotient(counters->transactions, counters->seconds);
    case MEASURE_P99:
        return counters->latencies.count ? (double)histogram_percentile(&counters->latencies, 99)
                                         : NAN;
    case MEASURE_CPU:
        return quotient(counters->cpu_ns, counters->transactions);
    default:
        return quotient(counters->wait_ns, counters->transactions);
    }
}

/* The 97.5th percentile of Student's t: from a table, or else from its series in 1/degrees. */
static double student_t(size_t degrees)
{
    static const double few[] = {NAN, 12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365};
    double inverse = 1.0 / (double)degrees;
    return degrees < G_N_ELEMENTS(few) ? few[degrees] : 1.96 + (2.372 + 3.1 * inverse) * inverse;
}

struct pair {
    struct counters tried, base;
};

static void pair_add(struct pair *into, const struct counters *tried, const struct counters *base,
                     enum measure measure)
{
    void (*add)(struct counters *, const struct counters *) =
        measure == MEASURE_P99 ? counters_add : add_counts;
    add(&into->tried, tried);
    add(&into->base, base);
}

static void pair_clear(struct pair *pair)
{
    counters_clear(&pair->tried);
    counters_clear(&pair->base);
}

/* Draws at random, or without `random` takes each batch once. */
static double ratio_of_draw(const struct pair *batches, size_t count, enum measure measure,
                            GRand *random)
{
    struct pair sum = {0};
    for (size_t i = 0; i < count; i++) {
        const struct pair *batch =
            &batches[random ? (size_t)g_rand_int_range(random, 0, count) : i];
        pair_add(&sum, &batch->tried, &batch->base, measure);
    }
    double tried = counters_measure(&sum.tried, measure),
           base = counters_measure(&sum.base, measure);
    pair_clear(&sum);
    /* A time below 1 ns is shown as 0 ns, and nothing is a multiple of that. */
    return isnan(tried) || (measure != MEASURE_TPS && base < 1) ? NAN : quotient(tried, base);
}

/* The standard error of the logarithm of the ratio. Not finite if a draw leaves one side empty. */
static double standard_error(const struct pair *batches, size_t count, enum measure measure,
                             double ratio)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(RESAMPLING_SEED);
    double squares = 0;
    for (int i = 0; i < RESAMPLES; i++)
        squares += pow(log(ratio_of_draw(batches, count, measure, random) / ratio), 2);
    double error = sqrt(squares / RESAMPLES * (double)count / (double)(count - 1));
    return measure == MEASURE_P99 ? hypot(error, BUCKET_ERROR) : error;
}

struct ratio counters_ratio(const struct counters *tried, const struct counters *base, size_t pairs,
                            enum measure measure)
{
    struct pair batches[MOST_BATCHES] = {0};
    size_t count = MIN(pairs, MOST_BATCHES);
    for (size_t i = 0; i < pairs; i++)
        pair_add(&batches[i * count / pairs], &tried[i], &base[i], measure);

    struct ratio ratio = {ratio_of_draw(batches, count, measure, NULL), NAN, NAN};
    if (count >= FEWEST_PAIRS) {
        double factor =
            exp(student_t(count - 1) * standard_error(batches, count, measure, ratio.value));
        if (isfinite(factor))
            ratio = (struct ratio){ratio.value, ratio.value / factor, ratio.value * factor};
    }
    /* Without an interval, the waits fell in so few batches that their ratio is chance. */
    if (measure == MEASURE_WAIT && isnan(ratio.low) && ratio.value != 0)
        ratio.value = NAN;
    for (size_t i = 0; i < count; i++)
        pair_clear(&batches[i]);
    return ratio;
}
