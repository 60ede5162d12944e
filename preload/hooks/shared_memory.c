/* Noting the structures in PostgreSQL's shared memory, to name the one that a spinlock lies in. */
#include <dlfcn.h>
#include <unistd.h>

#include "preload/hooks/hooks.h"
#include "preload/patch/executable.h"
#include "preload/waits/names.h"

#define INDEX_NAME "ShmemIndex"
#define HANDLE_WORDS 24
#define HANDLE_BYTES (HANDLE_WORDS * sizeof(char *) + sizeof INDEX_NAME)

struct index_entry {
    char name[48];
    void *start;
    size_t bytes;
};

static void *(*stock_init_struct)(const char *, size_t, bool *);
static void *(*stock_init_hash)(const char *, long, long, void *, int);

static struct structure *structure_named(const char *name)
{
    return &self.segment->structures[name_intern(&self.segment->labels, 0, name)];
}

static void note_structure(const char *name, const void *start, size_t bytes)
{
    struct structure *structure = structure_named(name);
    structure->start = (uintptr_t)start;
    structure->bytes = bytes;
}

static void *hook_init_struct(const char *name, size_t bytes, bool *found)
{
    /* The index is made first. After a crash it is made again, once all children have gone. */
    if (strcmp(name, INDEX_NAME) == 0)
        checkpoint_note_restart();
    void *start = stock_init_struct(name, bytes, found);
    note_structure(name, start, bytes);
    return start;
}

static void *hook_init_hash(const char *name, long initial, long most, void *settings, int flags)
{
    structure_named(name)->is_hash = true;
    return stock_init_hash(name, initial, most, settings, flags);
}

const struct hook shared_memory_hooks[] = {
    {"ShmemInitStruct", 3, hook_init_struct, .original = &stock_init_struct,
     .needs_known_version = true},
    {"ShmemInitHash", 5, hook_init_hash, .original = &stock_init_hash, .needs_known_version = true},
    {0},
};

/*
 * At an attach the structures exist already, and are listed in ShmemIndex, a hash table whose
 * handle is private. Like the handles of the other shared tables, it is among the program's
 * variables, and points into the heap, which is safe to read from end to end. A handle starts with
 * its table's address. This steps to the next variable that could be one.
 */
static char **next_handle(char ***at, const char *end, const char *heap_start)
{
    const char *heap_end = sbrk(0);
    while ((char *)(++*at + 1) <= end) {
        char *candidate = **at;
        if (candidate >= heap_start && candidate < heap_end - HANDLE_BYTES &&
            (uintptr_t)candidate % sizeof(char *) == 0 &&
            postgres.is_shared_memory(*(char **)candidate))
            return (char **)candidate;
    }
    return NULL;
}

/* A table's name follows its handle, and one of the handle's fields points to it. */
static bool is_the_index(char **handle)
{
    for (size_t field = 1; field < HANDLE_WORDS; field++)
        if (handle[field] > (char *)handle && handle[field] <= (char *)(handle + HANDLE_WORDS) &&
            memcmp(handle[field], INDEX_NAME, sizeof INDEX_NAME) == 0)
            return true;
    return false;
}

static void note_entries(void *index)
{
    void (*begin)(void *scan, void *table) = dlsym(RTLD_DEFAULT, "hash_seq_init");
    struct index_entry *(*next)(void *scan) = dlsym(RTLD_DEFAULT, "hash_seq_search");
    uint64_t scan[16];
    if (!begin || !next)
        return;
    begin(scan, index);
    for (const struct index_entry *entry; (entry = next(scan));)
        note_structure(entry->name, entry->start, entry->bytes);
}

void shared_memory_find_structures(void)
{
    /* The first allocation of the process, and the parent of those that hold the handles. */
    char *const *top_context = dlsym(RTLD_DEFAULT, "TopMemoryContext");
    char *start, *end;
    if (!top_context || !executable_part_around(top_context, &start, &end) || *top_context < end)
        return;
    char **first = (char **)(start + -(uintptr_t)start % sizeof(char *)), **at = first, **handle;
    while ((handle = next_handle(&at, end, *top_context)) && !is_the_index(handle)) {
    }
    if (handle)
        note_entries(handle);
    for (at = first; (handle = next_handle(&at, end, *top_context));)
        for (size_t id = 1; id < NAME_LIMIT; id++)
            self.segment->structures[id].is_hash |=
                self.segment->structures[id].start == (uintptr_t)*handle;
}
