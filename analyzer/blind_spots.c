#include "analyzer/blind_spots.h"

static const struct {
    enum blind_spot bit;
    const char *name, *sentence;
} spots[] = {
    {BLIND_UNKNOWN_VERSION, "unknown_version",
     "This version of PostgreSQL is unknown to the library. Waits on any path that it has added "
     "are missing, and queries, objects and activity are left out."},
    {BLIND_HEADER_SPINS, "header_spins",
     "This build has inlined perform_spin_delay, so spins on buffer headers and on LWLocks' wait "
     "lists are missing."},
    {BLIND_SPINLOCKS, "spinlock_waits",
     "This build has inlined s_lock, so spinlock waits may be missing, and pass strategies by."},
    {BLIND_LWLOCK_WAITS, "lwlock_waits",
     "This build has inlined the taking of LWLocks, so some waits for them are missing, and pass "
     "strategies by."},
    {BLIND_LWLOCK_HOLDS, "lwlock_holds",
     "This build takes or releases some LWLocks unseen, so holders, hold times and counts of "
     "acquisitions are left out."},
};

json_t *blind_spots_json(uint64_t blind_spots)
{
    json_t *names = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(spots); i++)
        if (blind_spots & spots[i].bit)
            json_array_append_new(names, json_string(spots[i].name));
    return names;
}

void blind_spots_tell(uint64_t blind_spots, GPtrArray *sentences)
{
    for (size_t i = 0; i < G_N_ELEMENTS(spots); i++)
        if (blind_spots & spots[i].bit)
            g_ptr_array_add(sentences, g_strdup(spots[i].sentence));
}
