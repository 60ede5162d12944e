#include "analyzer/model/stats/timeline.h"

#include "common/units.h"

struct timeline {
    uint64_t width_ns;
    uint64_t ns[TIMELINE_BUCKETS];
};

struct buckets timeline_buckets(uint64_t span_ns, size_t most)
{
    uint64_t last_ns = MAX(span_ns, 1) - 1, width_ns = NS_PER_MS;
    while (last_ns / width_ns >= most)
        width_ns *= 2;
    return (struct buckets){last_ns / width_ns + 1, width_ns};
}

/* Makes the timeline if there is none, with buckets of at least that width. */
static struct timeline *widened(struct timeline **place, uint64_t width_ns)
{
    if (!*place) {
        *place = g_new0(struct timeline, 1);
        (*place)->width_ns = width_ns;
    }
    struct timeline *timeline = *place;
    for (; timeline->width_ns < width_ns; timeline->width_ns *= 2)
        for (size_t i = 0; i < TIMELINE_BUCKETS; i++)
            timeline->ns[i] =
                i < TIMELINE_BUCKETS / 2 ? timeline->ns[2 * i] + timeline->ns[2 * i + 1] : 0;
    return timeline;
}

void timeline_add(struct timeline **place, uint64_t from_ns, uint64_t to_ns, uint64_t wait_ns)
{
    if (!wait_ns)
        return;
    to_ns = MAX(to_ns, 1);
    from_ns = MIN(from_ns, to_ns - 1);
    struct timeline *timeline = *place;
    if (!timeline || (to_ns - 1) / TIMELINE_BUCKETS >= timeline->width_ns)
        timeline = widened(place, timeline_buckets(to_ns, TIMELINE_BUCKETS).width_ns);

    size_t index = from_ns / timeline->width_ns;
    for (uint64_t edge_ns; (edge_ns = (index + 1) * timeline->width_ns) < to_ns; index++) {
        uint64_t ns = share_of(wait_ns, edge_ns - from_ns, to_ns - from_ns);
        timeline->ns[index] += ns;
        wait_ns -= ns;
        from_ns = edge_ns;
    }
    timeline->ns[index] += wait_ns;
}

void timeline_merge(struct timeline **into, const struct timeline *from)
{
    if (!from)
        return;
    struct timeline *sum = widened(into, from->width_ns);
    uint64_t per_bucket = sum->width_ns / from->width_ns;
    for (size_t i = 0; i < TIMELINE_BUCKETS; i++)
        sum->ns[i / per_bucket] += from->ns[i];
}

uint64_t timeline_at(const struct timeline *timeline, struct buckets buckets, size_t index)
{
    if (!timeline)
        return 0;
    uint64_t per_bucket = buckets.width_ns / timeline->width_ns, ns = 0;
    for (uint64_t i = index * per_bucket; i < MIN((index + 1) * per_bucket, TIMELINE_BUCKETS); i++)
        ns += timeline->ns[i];
    return ns;
}

void band_timelines_merge(struct band_timelines **into, const struct band_timelines *from)
{
    for (size_t band = 0; from && band < HISTOGRAM_BANDS; band++) {
        *into = *into ?: g_new0(struct band_timelines, 1);
        timeline_merge(&(*into)->counts[band], from->counts[band]);
        timeline_merge(&(*into)->ns[band], from->ns[band]);
    }
}

void band_timelines_free(struct band_timelines *bands)
{
    for (size_t band = 0; bands && band < HISTOGRAM_BANDS; band++) {
        g_free(bands->counts[band]);
        g_free(bands->ns[band]);
    }
    g_free(bands);
}
