#include "analyzer/model/band_timelines.h"

#include "analyzer/model/profile.h"

static struct band_timelines *made(struct band_timelines **place)
{
    if (!*place)
        *place = g_new0(struct band_timelines, 1);
    return *place;
}

void band_timelines_add(struct band_timelines **bands, uint64_t length_ns,
                        const struct amount *amount)
{
    unsigned band = histogram_band(length_ns);
    timeline_add(&made(bands)->counts[band], amount->to_ns, amount->to_ns, amount->count);
    timeline_add(&made(bands)->ns[band], amount->from_ns, amount->to_ns, amount->wait_ns);
}

void band_timelines_merge(struct band_timelines **into, const struct band_timelines *from)
{
    for (size_t band = 0; from && band < HISTOGRAM_BANDS; band++) {
        timeline_merge(&made(into)->counts[band], from->counts[band]);
        timeline_merge(&made(into)->ns[band], from->ns[band]);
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
