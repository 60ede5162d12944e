/* What was counted over some stretches of time, and how two series of such counts compare. */
#pragma once

#include <stddef.h>

#include "analyzer/model/stats/histogram.h"
#include "preload/abi/strategies.h"

/* All zeros is valid, and empty. */
struct counters {
    double seconds, transactions, failed, skipped, cpu_ns, wait_ns;
    double runs[FAMILY_COUNT];
    struct histogram latencies;
};

void counters_add(struct counters *into, const struct counters *from);
void counters_clear(struct counters *counters);

/* CPU and lock wait time are per transaction. */
enum measure { MEASURE_TPS, MEASURE_P99, MEASURE_CPU, MEASURE_WAIT, MEASURE_COUNT };

/* NAN if it is unknown. */
double counters_measure(const struct counters *counters, enum measure measure);

/* With its 95% interval. What is unknown is NAN. */
struct ratio {
    double value, low, high;
};

#define FEWEST_PAIRS 3

/*
 * The ratio of the sum of `tried` to that of `base`. Entries of one index were taken close in time.
 */
struct ratio counters_ratio(const struct counters *tried, const struct counters *base, size_t pairs,
                            enum measure measure);
