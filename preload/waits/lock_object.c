#include "preload/waits/lock_object.h"

#include "preload/hooks/checkpoints.h"
#include "preload/patch/executable.h"
#include "preload/waits/names.h"

#define PADDED_LWLOCK_BYTES 128
#define LONGEST_ARRAY 1024
#define NO_WAITER (-1)
#define PROCESS_LIMIT (1 << 18) /* PostgreSQL's MAX_BACKENDS */

/* The heavyweight lock that was last asked for or given up, and the functions that do so. */
static struct lock_tag last_tag;
static struct {
    void *start;
    size_t bytes;
} lock_functions[2];
static uint16_t lock_manager_id;

/* PostgreSQL 18 has the seventh argument. Before, passing it on does no harm. */
static int (*stock_lock_acquire)(const struct lock_tag *, long, long, long, long, long, long);
static bool (*stock_lock_release)(const struct lock_tag *, long, long);
static void *(*stock_init_struct)(const char *, size_t, bool *);
static void *(*stock_init_hash)(const char *, long, long, void *, int);

static int hook_lock_acquire(const struct lock_tag *tag, long mode, long is_session, long no_wait,
                             long report_memory, long local_lock, long log_failure)
{
    last_tag = *tag;
    return stock_lock_acquire(tag, mode, is_session, no_wait, report_memory, local_lock,
                              log_failure);
}

static bool hook_lock_release(const struct lock_tag *tag, long mode, long is_session)
{
    last_tag = *tag;
    return stock_lock_release(tag, mode, is_session);
}

static struct structure *structure_named(const char *name)
{
    return &self.segment->structures[name_intern(&self.segment->labels, 0, name)];
}

void target_note_structure(const char *name, const void *start, size_t bytes)
{
    struct structure *structure = structure_named(name);
    structure->start = (uintptr_t)start;
    structure->bytes = bytes;
}

static void *hook_init_struct(const char *name, size_t bytes, bool *found)
{
    /* The first structure. After a crash it is made again, once every other process has gone. */
    if (strcmp(name, "ShmemIndex") == 0)
        checkpoint_note_restart();
    void *start = stock_init_struct(name, bytes, found);
    target_note_structure(name, start, bytes);
    return start;
}

static void *hook_init_hash(const char *name, long initial, long most, void *settings, int flags)
{
    structure_named(name)->is_hash = true;
    return stock_init_hash(name, initial, most, settings, flags);
}

const struct hook target_hooks[] = {
    {"LockAcquireExtended", 7, hook_lock_acquire, &stock_lock_acquire,
     .address = &lock_functions[0].start, .is_unchecked = true},
    {"LockRelease", 3, hook_lock_release, &stock_lock_release, .address = &lock_functions[1].start,
     .is_unchecked = true},
    {"ShmemInitStruct", 3, hook_init_struct, .original = &stock_init_struct, .is_unchecked = true},
    {"ShmemInitHash", 5, hook_init_hash, .original = &stock_init_hash, .is_unchecked = true},
    {0},
};

void targets_start(void)
{
    lock_manager_id = name_intern(&self.segment->locks, KIND_LWLOCK, "LockManager");
    for (size_t i = 0; i < sizeof lock_functions / sizeof *lock_functions; i++)
        lock_functions[i].bytes = executable_function_bytes(lock_functions[i].start);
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
    return first >= NO_WAITER && first < PROCESS_LIMIT && last >= NO_WAITER &&
           last < PROCESS_LIMIT && (first == NO_WAITER || PEEK(candidate->state));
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

/* The partitions are also taken at commit, and by the deadlock check, for no object at all. */
static bool is_for_last_tag(const struct wait_target *target, const void *site)
{
    for (size_t i = 0; i < sizeof lock_functions / sizeof *lock_functions; i++)
        if ((uintptr_t)site - (uintptr_t)lock_functions[i].start < lock_functions[i].bytes)
            return target->partitions &&
                   postgres.lock_tag_hash(&last_tag) % target->partitions == target->partition;
    return false;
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
    if (id == lock_manager_id && is_for_last_tag(target, site)) {
        target->type = TARGET_LOCK_TAG;
        target->lock_tag = last_tag;
    }
}
