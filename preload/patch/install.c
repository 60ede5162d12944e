/*
 * Hooks go in as a transaction. Everything is planned without touching the server, then every page
 * is made writable, and only then is anything written. Code pages stay executable meanwhile: where
 * a policy forbids that, the first step fails and nothing has changed, whereas a page that was made
 * non-executable might never be allowed to run again.
 */
#include "preload/patch/install.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/patch/executable.h"
#include "preload/patch/saved_plan.h"
#include "preload/process.h"

#define STUB_AREA_BYTES ((size_t)EDIT_LIMIT * PATCH_STUB_BYTES)
#define FUNCTION_LIMIT_BYTES 32768
#define WORDS_PER_IMPORT 2

struct plan {
    bool is_saved; /* by the postmaster, for this child */
    char names[sizeof self.segment->hooks];
    size_t edit_count;
    struct edit {
        uint8_t *address;
        size_t length;
        uint8_t bytes[PATCH_MAX_BYTES];
    } edits[EDIT_LIMIT];
};

static uint8_t *page_of(const uint8_t *address)
{
    return (uint8_t *)((uintptr_t)address & ~((uintptr_t)getpagesize() - 1));
}

static uint8_t *map_stub_area_at(uint8_t *address)
{
    void *area = mmap(address, STUB_AREA_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    /* Before Linux 4.17 the address is only a hint. */
    if (area != address && area != MAP_FAILED)
        munmap(area, STUB_AREA_BYTES);
    return area == address ? area : NULL;
}

/* Below the program, because the heap grows above it. */
static uint8_t *map_stub_area(void)
{
    const size_t step = (size_t)64 << 10;
    uint8_t *start = page_of(executable_start()), *area = NULL;
    for (size_t gap = step; !area && gap < patch_reach_bytes / 2 && gap < (uintptr_t)start;
         gap *= 2)
        area = map_stub_area_at(start - gap);
    return area;
}

static void add_edit(struct plan *plan, void *address, const void *bytes, size_t length)
{
    struct edit *edit = &plan->edits[plan->edit_count++];
    *edit = (struct edit){.address = address, .length = length};
    memcpy(edit->bytes, bytes, length);
}

static const char *plan_import(struct plan *plan, const struct hook *hook, void *address)
{
    void **words[WORDS_PER_IMPORT];
    size_t count = executable_imports(hook->importer ? *hook->importer : NULL, hook->name, words,
                                      WORDS_PER_IMPORT);
    if (count == 0)
        return hook->optional ? NULL : "the binary does not use it";
    /* In a program that is not position-independent, dlsym may give the program's own stub. */
    char *start, *end;
    if (executable_part_around(address, &start, &end))
        address = dlsym(RTLD_NEXT, hook->name);
    for (size_t i = 0; i < count; i++)
        add_edit(plan, words[i], &hook->replacement, sizeof hook->replacement);
    if (hook->original)
        memcpy(hook->original, &address, sizeof address);
    return NULL;
}

/* The function's size is 0 if it cannot be read. */
static struct machine_function read_function(void *address, uint8_t code[FUNCTION_LIMIT_BYTES])
{
    size_t size = executable_function_bytes(address);
    bool is_read = size <= FUNCTION_LIMIT_BYTES && executable_read_file(address, code, size);
    return (struct machine_function){.address = address, .code = code, .size = is_read ? size : 0};
}

static bool calls(const struct machine_function *function, const char *name)
{
    const uint8_t *callee = dlsym(RTLD_DEFAULT, name);
    return patch_function_reaches(function, callee, callee + PATCH_MAX_BYTES);
}

static void check_known_caller(const struct hook *hook)
{
    uint8_t code[FUNCTION_LIMIT_BYTES];
    struct machine_function known_caller =
        read_function(dlsym(RTLD_DEFAULT, hook->known_caller), code);
    if (known_caller.size && !calls(&known_caller, hook->name))
        note_blind_spots(hook->blind_spots);
}

static const char *plan_entry(struct plan *plan, const struct hook *hook, void *address)
{
    uint8_t code[FUNCTION_LIMIT_BYTES];
    struct machine_function function = read_function(address, code);
    if (function.size == 0)
        return "its code cannot be read from the binary";
    function.argument_count = hook->argument_count;
    struct entry *entry = &saved_plan.entries[plan->edit_count];
    struct entry_patch *patch = &entry->patch;
    uint8_t *stub = saved_plan.stubs + plan->edit_count * PATCH_STUB_BYTES;
    struct diversion diversion = {hook->replacement, hook->gate, &self.gate};

    if (plan->is_saved) {
        if (entry->function != address)
            return hook->unless_it_calls ? NULL : "it is not hooked in the postmaster";
        memcpy(stub, entry->stub, sizeof entry->stub);
        patch_set_hook(stub, diversion);
    } else {
        if (hook->unless_it_calls && calls(&function, hook->unless_it_calls))
            return NULL;
        const char *refusal = patch_plan(&function, diversion, stub, patch);
        if (refusal)
            return refusal;
        entry->function = address;
        memcpy(entry->stub, stub, sizeof entry->stub);
    }
    if (memcmp(address, code, patch->moved) != 0)
        return "its code in memory differs from the file; is a probe or debugger attached?";
    add_edit(plan, function.address + patch->offset, patch->bytes, patch->length);
    memcpy(hook->original, &patch->original, sizeof patch->original);
    return NULL;
}

static const char *plan_hook(struct plan *plan, const struct hook *hook)
{
    if (hook->needs_known_version && postgres.version.is_unknown)
        return NULL;
    void *address = dlsym(RTLD_DEFAULT, hook->name);
    if (!address)
        return hook->optional ? NULL : "the binary does not export it";
    if (plan->edit_count + WORDS_PER_IMPORT > EDIT_LIMIT)
        return "there are too many hooks";
    if (hook->address)
        *hook->address = address;
    if (hook->known_caller && !plan->is_saved)
        check_known_caller(hook);
    return hook->imported ? plan_import(plan, hook, address) : plan_entry(plan, hook, address);
}

static const char *plan_all(struct plan *plan, const struct hook *const lists[])
{
    if (!saved_plan.stubs)
        return "there is no free address near the binary";
    for (; *lists; lists++) {
        for (const struct hook *hook = *lists; hook->name; hook++) {
            size_t edits_before = plan->edit_count, used = strlen(plan->names);
            const char *refusal = plan_hook(plan, hook);
            if (refusal)
                return reason("cannot hook %s: %s", hook->name, refusal);
            if (plan->edit_count > edits_before)
                snprintf(plan->names + used, sizeof plan->names - used, "%s%s", used ? " " : "",
                         hook->name);
        }
    }
    return NULL;
}

static bool protect(const struct edit *edit, int extra)
{
    uint8_t *page = page_of(edit->address);
    return mprotect(page, edit->address + edit->length - page,
                    executable_protection(edit->address) | extra) == 0;
}

static const char *commit(const struct plan *plan)
{
    char *stubs = (char *)saved_plan.stubs;
    __builtin___clear_cache(stubs, stubs + STUB_AREA_BYTES);
    bool allowed = mprotect(stubs, STUB_AREA_BYTES, PROT_READ | PROT_EXEC) == 0;
    for (size_t i = 0; allowed && i < plan->edit_count; i++)
        allowed = protect(&plan->edits[i], PROT_WRITE);
    const char *refusal = allowed
                              ? NULL
                              : reason("the system does not allow patching code (mprotect: %s); "
                                       "check MemoryDenyWriteExecute and SELinux",
                                       strerror(errno));

    for (size_t i = 0; allowed && i < plan->edit_count; i++) {
        const struct edit *edit = &plan->edits[i];
        memcpy(edit->address, edit->bytes, edit->length);
        __builtin___clear_cache((char *)edit->address, (char *)edit->address + edit->length);
    }
    for (size_t i = 0; i < plan->edit_count; i++)
        protect(&plan->edits[i], 0);
    return refusal;
}

const char *hooks_install(const struct hook *const lists[], enum role role)
{
    struct plan plan = {.is_saved = role == ROLE_CHILD};
    const char *refusal = plan.is_saved ? NULL : patch_decoder_open();
    if (refusal)
        return reason("cannot load the instruction decoder: %s", refusal);
    saved_plan.stubs = plan.is_saved ? map_stub_area_at(saved_plan.stubs) : map_stub_area();
    refusal = plan_all(&plan, lists);
    if (!plan.is_saved)
        patch_decoder_close();
    if (!refusal && role == ROLE_POSTMASTER)
        refusal = saved_plan_write();
    if (!refusal)
        refusal = commit(&plan);
    if (refusal) {
        saved_plan_close();
        if (saved_plan.stubs)
            munmap(saved_plan.stubs, STUB_AREA_BYTES);
    } else if (!plan.is_saved) {
        memcpy(self.segment->hooks, plan.names, sizeof plan.names);
    }
    return refusal;
}
