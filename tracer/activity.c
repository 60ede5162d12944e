#include "tracer/activity.h"

/* SCHEMA_DOINGS if the process is idle. */
static enum schema_doing doing_of(const struct live *live, const struct slot *slot)
{
    uint32_t lock = slot->wait.context.lock;
    if (slot->wait.state == WAIT_OPEN && lock < NAME_LIMIT)
        return lock_kind_of(live->segment, lock) == KIND_SPINLOCK ? SCHEMA_IN_SPINLOCK
                                                                  : SCHEMA_IN_LWLOCK;
    uint8_t activity = PEEK(slot->activity), class = PEEK(slot->wait_class);
    if (activity == ACTIVITY_IDLE || class == CLASS_ACTIVITY)
        return SCHEMA_DOINGS;
    switch (class) {
    case CLASS_NONE:
        return SCHEMA_ON_CPU;
    case CLASS_LWLOCK:
        return SCHEMA_IN_LWLOCK;
    case CLASS_LOCK:
        return SCHEMA_IN_LOCK;
    case CLASS_IO:
        return SCHEMA_IN_IO;
    default:
        /* This is how a background process passes the time. */
        return activity == ACTIVITY_RUNNING ? SCHEMA_IN_OTHER : SCHEMA_DOINGS;
    }
}

void activity_sample(const struct live *live, uint64_t weight_ns, uint64_t ns[SCHEMA_DOINGS])
{
    /* There, idle sessions cannot be told from busy ones. */
    if (PEEK(live->segment->blind_spots) & BLIND_UNKNOWN_VERSION)
        return;
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        if (!PEEK(live->segment->owners[index]))
            continue;
        enum schema_doing doing = doing_of(live, &live->segment->spaces[index].slot);
        if (doing != SCHEMA_DOINGS)
            ns[doing] += weight_ns;
    }
}
