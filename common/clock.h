/* The server's monotonic clock, which all times in a segment and in a trace are read from. */
#pragma once

#include <stdint.h>
#include <time.h>

/*
 * How far that clock is ahead of ours, modulo 2^64. 0 unless our time namespaces differ.
 * Weak, so that the linker makes one variable of the definitions in all files.
 */
__attribute__((weak, visibility("hidden"))) uint64_t clock_offset_ns;

static inline uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec + clock_offset_ns;
}
