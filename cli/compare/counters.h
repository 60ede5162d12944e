/* What was counted over some stretches of time, and how two series of such counts compare. */
#pragma once

#include <stddef.h>

#include "analyzer/model/histogram.h"
#include "preload/abi/strategies.h"

/* All zeros is valid, and empty. */
struct tally {
    double seconds, transactions, failed, skipped, cpu_ns, wait_ns;
    double runs[FAMILY_COUNT];
    struct histogram latencies;
};

void tally_add(struct tally *into, const struct tally *from);
void tally_clear(struct tally *tally);

/* CPU and lock wait time are per transaction. */
enum measure { MEASURE_TPS, MEASURE_P99, MEASURE_CPU, MEASURE_WAIT, MEASURE_COUNT };

/* NAN if it is unknown. */
double tally_measure(const struct tally *tally, enum measure measure);

/* With its 95% interval. What is unknown is NAN. */
struct ratio {
    double value, low, high;
};

#define FEWEST_PAIRS 3

/*
 * The ratio of the sum of `tried` to that of `base`. Entries of one index were taken close in time.
 */
struct ratio tally_ratio(const struct tally *tried, const struct tally *base, size_t pairs,
                         enum measure measure);
