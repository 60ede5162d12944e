/* Numbers and findings, put for people to read. */
#pragma once

#include "analyzer/model/profile.h"

struct words {
    char text[64];
};

struct words words_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* "1,234" */
struct words count_format(uint64_t count);

/* "1 wait", "1,234 waits" */
struct words count_of(uint64_t count, const char *singular, const char *plural);

/* "12.5%" */
struct words share_format(uint64_t part, uint64_t whole, int decimals);

/* The share of requests that had to wait. It reads 0 only if none had to. */
struct words contention_format(uint64_t waits, uint64_t requests);
