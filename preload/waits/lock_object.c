#include "preload/waits/lock_object.h"

#include "preload/hooks/hooks.h"
#include "preload/waits/names.h"

#define PADDED_LWLOCK_BYTES 128
#define LONGEST_ARRAY 1024
#define PROCESS_LIMIT (1 << 18) /* PostgreSQL's MAX_BACKENDS */

static uint16_t lock_manager_id;

void lock_objects_start(void)
{
    lock_manager_id = name_intern(&self.segment->locks, KIND_LWLOCK, "LockManager");
}

/* An empty queue has INT32_MAX at its ends up to PostgreSQL 16, and -1 from 17 on. */
static bool is_nobody(int waiter)
{
    return waiter == -1 || waiter == INT32_MAX;
}

/*
 * What follows an array of locks may start with the same number: after the last named tranche comes
 * the list of their ids. But a real lock's queue holds process numbers, and is empty if its state
 * is 0.
 */
static bool is_lock_of(const struct lwlock *candidate, uint16_t tranche)
{
    if (!postgres.is_shared_memory(candidate) || candidate->tranche != tranche)
        return false;
    int first = PEEK(candidate->first_waiter), last = PEEK(candidate->last_waiter);
    return (is_nobody(first) || ((unsigned)first < PROCESS_LIMIT && PEEK(candidate->state))) &&
           (is_nobody(last) || (unsigned)last < PROCESS_LIMIT);
}

/* How many locks of the same tranche follow at this stride. */
static size_t count_neighbours(const struct lwlock *lock, ptrdiff_t stride)
{
    size_t count = 0;
    for (const char *next = (const char *)lock + stride;
         count < LONGEST_ARRAY && is_lock_of((const struct lwlock *)next, lock->tranche);
         next += stride)
        count++;
    return count;
}

/* The neighbours are other contended locks, so each process looks at them only once. */
static void find_partition(struct wait_target *target, const struct lwlock *lock, uint16_t id)
{
    static struct array {
        uintptr_t start;
        size_t count;
    } arrays[NAME_LIMIT];
    struct array *array = &arrays[id];
    if (target->address % PADDED_LWLOCK_BYTES != 0 || array->count > LONGEST_ARRAY)
        return;
    if (target->address - array->start >= array->count * PADDED_LWLOCK_BYTES) {
        if (!postgres.is_shared_memory(lock))
            return;
        size_t before = count_neighbours(lock, -PADDED_LWLOCK_BYTES);
        *array = (struct array){target->address - before * PADDED_LWLOCK_BYTES,
                                before + 1 + count_neighbours(lock, PADDED_LWLOCK_BYTES)};
    }
    if (array->count <= LONGEST_ARRAY) {
        target->partition = (target->address - array->start) / PADDED_LWLOCK_BYTES;
        target->partitions = array->count;
    }
}

void target_describe_lwlock(struct wait_target *target, uint16_t id, const void *site)
{
    const struct lwlock *lock = (const struct lwlock *)target->address;
    const struct buffer_tag *buffer = postgres_buffer_of(lock);
    if (buffer) {
        target->type = TARGET_BUFFER;
        target->buffer = *buffer;
        return;
    }
    find_partition(target, lock, id);
    /* LockManager is also taken at commit, and by the deadlock check, for no object at all. */
    const struct lock_tag *tag = id == lock_manager_id ? lock_manager_tag(site) : NULL;
    if (tag && target->partitions &&
        postgres.lock_tag_hash(tag) % target->partitions == target->partition) {
        target->type = TARGET_LOCK_TAG;
        target->lock_tag = *tag;
    }
}
