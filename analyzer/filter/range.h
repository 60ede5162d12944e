/* The stretch of a recording that --since and --until choose. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define RANGE_OPEN UINT64_MAX

/* From the start of the recording. */
struct range {
    uint64_t since_ns, until_ns;
};

/*
 * Reads "10s", "14:03:20" or "2026-03-01 14:03:20", for a recording that began at unix_time_ns. A
 * moment before that is 0.
 */
bool moment_parse(const char *text, uint64_t unix_time_ns, uint64_t *after_ns, GError **error);

/* How much of the time from from_ns to to_ns is in the range. */
static inline uint64_t range_overlap(struct range range, uint64_t from_ns, uint64_t to_ns)
{
    from_ns = MAX(from_ns, range.since_ns);
    to_ns = MIN(to_ns, range.until_ns);
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

/* The share of `value` that `part` is of `whole`; all of it if that is 0. */
static inline uint64_t share_of(uint64_t value, uint64_t part, uint64_t whole)
{
    return part == whole ? value : (unsigned __int128)value * part / whole;
}
