#include "analyzer/model/overview.h"

#include <stddef.h>

uint64_t overview_active_ns(const struct overview *overview)
{
    uint64_t active_ns = 0;
    for (size_t i = 0; i < ACTIVITY_CLASSES; i++)
        active_ns += overview->activity_ns[i];
    return active_ns;
}

uint64_t overview_locked_ns(const struct overview *overview)
{
    return overview->activity_ns[ACTIVITY_LWLOCK] + overview->activity_ns[ACTIVITY_SPINLOCK];
}

uint64_t overview_recorded_ns(const struct overview *overview, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t ns = to_ns - from_ns;
    for (size_t i = 0; i < overview->gap_count; i++)
        ns -= range_overlap(overview->gaps[i], from_ns, to_ns);
    return ns;
}
