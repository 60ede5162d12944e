/* A latency histogram over time: a pair of timelines for each of its bands. */
#pragma once

#include "analyzer/model/histogram.h"
#include "analyzer/model/timeline.h"

struct amount;

/* NULL is the empty one. */
struct band_timelines {
    struct timeline *counts[HISTOGRAM_BANDS]; /* a wait counts where it ends */
    struct timeline *ns[HISTOGRAM_BANDS];
};

void band_timelines_add(struct band_timelines **bands, uint64_t length_ns,
                        const struct amount *amount);
void band_timelines_merge(struct band_timelines **into, const struct band_timelines *from);
void band_timelines_free(struct band_timelines *bands);
