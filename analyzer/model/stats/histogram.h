/*
 * A latency histogram in the manner of HdrHistogram, but decimal, so that what it prints are round
 * numbers. Bands start at 0, 1, 2, 5, 10, 20, 50 ns and so on, and each is cut into 50 buckets,
 * whose middle is within 1.5% of all that they hold. Only buckets in use take memory.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HISTOGRAM_COUNT_BITS 52
#define HISTOGRAM_MAX_COUNT ((UINT64_C(1) << HISTOGRAM_COUNT_BITS) - 1)

/* All zeros is the empty histogram. */
struct histogram {
    uint64_t count, min_ns, max_ns;
    struct bucket *buckets; /* by rising length */
    uint16_t used, capacity, first_index, last_index;
};

/* The caller keeps ns within INT64_MAX, and the total count within HISTOGRAM_MAX_COUNT. */
void histogram_add(struct histogram *histogram, uint64_t ns, uint64_t count);

/* Cheaper, for a histogram that needs only its count and extremes. Its percentiles are 0. */
void histogram_count(struct histogram *histogram, uint64_t ns, uint64_t count);

void histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_clear(struct histogram *histogram);

/* The length that `percent` of the values do not exceed (nearest rank); 0 if there are none. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);

#define HISTOGRAM_BANDS 58
unsigned histogram_band(uint64_t ns);

/* Values of at least from_ns and less than to_ns. */
struct band {
    uint64_t from_ns, to_ns, count;
    uint64_t about_ns; /* their sum */
    uint32_t next_bucket;
};

/* Steps through the bands that are not empty, shortest first. Start with a band of zeros. */
bool histogram_next_band(const struct histogram *histogram, struct band *band);
