/* What debug files know of an address: its function, those inlined there, and source lines. */
#pragma once

#include "analyzer/symbols/intern.h"

/* One function at an address. The name is interned, and NULL if unknown. */
struct source_frame {
    const char *function;
    struct source source;
};

/* Innermost first. The last is the function that the address is really in. */
struct source_frames {
    size_t count;
    struct source_frame each[];
};

struct debug_names;

/* NULL if no debug file has this build id. The result lives as long as the process. */
struct debug_names *debug_names_of(const char *build_id);

/* Has at least one frame, and lives as long as the process. */
const struct source_frames *debug_names_at(struct debug_names *names, uint64_t address);
