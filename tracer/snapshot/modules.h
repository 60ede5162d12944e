/* The files that a live server's frames point into, and the names in them. */
#pragma once

#include "tracer/server/live.h"

/* Above the ids in the segment come those of files that we have found ourselves. */
#define MODULE_ID_LIMIT (2 * NAME_LIMIT)

struct modules;

struct frame_place {
    uint32_t module; /* 0 for code outside any file, such as the JIT's */
    uint64_t offset;
    const char *path, *build_id, *function; /* empty if unknown */
};

/* Reads the symbols of the modules seen so far, so that the first stacks cause no stall. */
struct modules *modules_open(const struct live *live);
void modules_free(struct modules *modules);

struct frame_place modules_locate(struct modules *modules, uint64_t frame);

/* The frame for a return address in a live process, which is given as the server knows it. */
uint64_t modules_frame_at(struct modules *modules, uint32_t pid, uint64_t address);
