/*
 * Interned names and call stacks: equal ones are the same pointer.
 *
 * Most names are few, and last as long as the process. Stacks, queries, objects and relations can
 * all differ, so they are transient: context_sweep frees those that nobody has kept. Whatever
 * stores one while a trace is read or a server sampled must call a *_keep function, as rows do.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where a frame is in the source code, if a debug file tells. */
struct source {
    const char *file;
    uint32_t line;
    bool is_inlined; /* into the next frame */
};

/* The header of each name and stack in memory. Only intern.c uses it. */
struct interned {
    uint32_t references;
    bool is_stack, is_permanent, awaits_sweep;
};

/* Function names, innermost first. */
struct call_stack {
    struct interned interned;
    size_t depth;
    struct source *sources; /* of each frame; a file or line only if all sightings agree */
    const char *frames[];
};

#define UNKNOWN_NAME "[unknown]"
#define OTHERS_NAME "[others]"
#define TRUNCATED_FRAME "[truncated]"

/* Every name comes from here, so every name is printable and of bounded length. NULL if empty. */
const char *name_intern(const char *text);

/* The same, but the name is transient unless name_intern has given it too. */
const char *name_intern_transient(const char *text);

/* Transient; NULL for NULL. */
const char *name_first_word(const char *text);

/* These count references to transient names and stacks. They ignore other names, and NULL. */
void name_keep(const char *name);
void name_release(const char *name);
void stack_keep(const struct call_stack *stack);
void stack_release(const struct call_stack *stack);

/* Frees the transient names and stacks that are not kept, once there may be enough of them. */
void context_sweep(void);

/* Grows whenever a sweep has freed any, after which a cache without references must be emptied. */
uint64_t context_sweeps(void);

/* About how much memory each takes. */
size_t name_bytes(const char *name);
size_t stack_bytes(const struct call_stack *stack);

#define OFFSET_MARK "+0x"

/* The function, or else "module+0xoffset". The module is a path, and may be NULL. */
const char *frame_name(const char *function, const char *module, uint64_t offset);

/* The function that asked for the lock or released it; NULL if unknown, as the stack may be. */
const char *stack_site(const struct call_stack *stack);

/*
 * The frames must come from name_intern. The stack is transient; NULL if there are none.
 * Sources, which may be NULL, do not tell stacks apart.
 */
const struct call_stack *stack_intern(const char *const *frames, const struct source *sources,
                                      size_t depth);

#define SITE_DEPTH 2 /* the lock's function and the site */

/* The innermost `depth` frames, at most SITE_DEPTH, and OTHERS_NAME in the place of any more. */
const struct call_stack *stack_folded(const struct call_stack *stack, size_t depth);

/* "xlog.c:12", or the file alone if the site asks from several lines. NULL if unknown. */
char *stack_site_source(const struct call_stack *stack);
