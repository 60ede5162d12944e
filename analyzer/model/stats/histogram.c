#include "analyzer/model/stats/histogram.h"

#include <glib.h>
#include <string.h>

#define BUCKETS_PER_BAND 50

struct bucket {
    uint64_t index : 64 - HISTOGRAM_COUNT_BITS;
    uint64_t count : HISTOGRAM_COUNT_BITS;
};

#define DECADE(start) (start), 2 * (start), 5 * (start)
#define THREE_DECADES(start) DECADE(start), DECADE(10 * (start)), DECADE(100 * (start))
#define NINE_DECADES(start)                                                                        \
    THREE_DECADES(start), THREE_DECADES(1000 * (start)), THREE_DECADES(1000000 * (start))
static const uint64_t band_starts[] = {
    0,
    NINE_DECADES(UINT64_C(1)),
    NINE_DECADES(UINT64_C(1000000000)),
    DECADE(UINT64_C(1000000000000000000)),
    UINT64_C(10000000000000000000),
};

static uint64_t bucket_width(unsigned band)
{
    return MAX(1, (band_starts[band + 1] - band_starts[band]) / BUCKETS_PER_BAND);
}

G_STATIC_ASSERT(G_N_ELEMENTS(band_starts) == HISTOGRAM_BANDS + 1);

unsigned histogram_band(uint64_t ns)
{
    /* Each doubling of ns crosses 0.903 bands, so this guess is at most two bands too low. */
    unsigned band = (g_bit_storage(ns) - 1) * 9 / 10;
    while (band_starts[band + 1] <= ns)
        band++;
    return band;
}

static unsigned bucket_index(uint64_t ns)
{
    unsigned band = histogram_band(ns);
    return band * BUCKETS_PER_BAND + (unsigned)((ns - band_starts[band]) / bucket_width(band));
}

static uint64_t bucket_middle(unsigned index)
{
    unsigned band = index / BUCKETS_PER_BAND;
    uint64_t width = bucket_width(band);
    return band_starts[band] + index % BUCKETS_PER_BAND * width + width / 2;
}

/*
 * The place of the first bucket from `index` on. A busy histogram has few gaps, so a guess by
 * proportion lands close. A binary search misses the cache at every step when rows are many.
 */
static unsigned bucket_search(const struct histogram *histogram, unsigned index)
{
    unsigned first = histogram->first_index, last = histogram->last_index;
    if (index <= first)
        return 0;
    if (index > last)
        return histogram->used;
    unsigned place = (index - first) * (histogram->used - 1) / (last - first);
    while (histogram->buckets[place].index < index)
        place++;
    while (histogram->buckets[place - 1].index >= index)
        place--;
    return place;
}

static struct bucket *bucket_at(struct histogram *histogram, unsigned index)
{
    unsigned place = bucket_search(histogram, index);
    if (place < histogram->used && histogram->buckets[place].index == index)
        return &histogram->buckets[place];

    if (histogram->used == histogram->capacity) {
        histogram->capacity += histogram->capacity / 2 + 3;
        histogram->buckets = g_renew(struct bucket, histogram->buckets, histogram->capacity);
    }
    struct bucket *bucket = &histogram->buckets[place];
    memmove(bucket + 1, bucket, (histogram->used++ - place) * sizeof *bucket);
    *bucket = (struct bucket){.index = index};
    histogram->first_index = histogram->buckets[0].index;
    histogram->last_index = histogram->buckets[histogram->used - 1].index;
    return bucket;
}

static void add_extremes(struct histogram *histogram, uint64_t min_ns, uint64_t max_ns,
                         uint64_t count)
{
    if (count == 0)
        return;
    histogram->min_ns = histogram->count ? MIN(histogram->min_ns, min_ns) : min_ns;
    histogram->max_ns = MAX(histogram->max_ns, max_ns);
    histogram->count += count;
}

void histogram_add(struct histogram *histogram, uint64_t ns, uint64_t count)
{
    if (count)
        bucket_at(histogram, bucket_index(ns))->count += count;
    add_extremes(histogram, ns, ns, count);
}

void histogram_count(struct histogram *histogram, uint64_t ns, uint64_t count)
{
    add_extremes(histogram, ns, ns, count);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    for (uint32_t i = 0; i < from->used; i++)
        bucket_at(into, from->buckets[i].index)->count += from->buckets[i].count;
    add_extremes(into, from->min_ns, from->max_ns, from->count);
}

void histogram_clear(struct histogram *histogram)
{
    g_free(histogram->buckets);
    *histogram = (struct histogram){0};
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
    if (!histogram->used)
        return 0;
    uint64_t rank = (histogram->count * percent + 99) / 100;
    if (rank <= 1)
        return histogram->min_ns;
    if (rank >= histogram->count)
        return histogram->max_ns;
    const struct bucket *bucket = histogram->buckets;
    for (; bucket->count < rank; bucket++)
        rank -= bucket->count;
    uint64_t middle = bucket_middle(bucket->index);
    return CLAMP(middle, histogram->min_ns, histogram->max_ns);
}

bool histogram_next_band(const struct histogram *histogram, struct band *band)
{
    uint32_t at = band->next_bucket;
    if (at == histogram->used)
        return false;
    unsigned number = histogram->buckets[at].index / BUCKETS_PER_BAND;
    *band = (struct band){.from_ns = band_starts[number], .to_ns = band_starts[number + 1]};
    for (; at < histogram->used; at++) {
        if ((unsigned)histogram->buckets[at].index / BUCKETS_PER_BAND != number)
            break;
        band->count += histogram->buckets[at].count;
        band->about_ns +=
            histogram->buckets[at].count * bucket_middle(histogram->buckets[at].index);
    }
    band->next_bucket = at;
    return true;
}
