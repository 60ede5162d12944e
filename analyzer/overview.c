#include "analyzer/overview.h"

#include <stddef.h>

uint64_t overview_active_ns(const struct overview *overview)
{
    uint64_t active_ns = 0;
    for (size_t i = 0; i < SCHEMA_DOINGS; i++)
        active_ns += overview->activity_ns[i];
    return active_ns;
}

uint64_t overview_locked_ns(const struct overview *overview)
{
    return overview->activity_ns[SCHEMA_IN_LWLOCK] + overview->activity_ns[SCHEMA_IN_SPINLOCK];
}
