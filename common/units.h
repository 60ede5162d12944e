/* Times, sizes, counts and shares, as people type and read them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* Reads "30s", "1.5 min", "1h30m" or "250MS"; a bare number is seconds. At most a year. */
bool duration_parse(const char *text, uint64_t *ns, GError **error);

/* Reads "500MB", "1.5 GiB" or "64k". As in PostgreSQL, a kilobyte is 1024 bytes. */
bool size_parse(const char *text, uint64_t *bytes, GError **error);

/* A short text that is returned by value, so that nobody has to free it. A longer one is cut. */
struct words {
    char text[64];
};

struct words words_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Three significant digits and a unit: "1.25 ms". */
struct words duration_format(uint64_t ns);

/* "1,234" */
struct words count_format(uint64_t count);

/* "1 wait", "1,234 waits" */
struct words count_of(uint64_t count, const char *singular, const char *plural);

/* "12.5%" */
struct words share_format(uint64_t part, uint64_t whole, int decimals);

/* The share of requests that had to wait. It reads 0 only if none had to. */
struct words contention_format(uint64_t waits, uint64_t requests);

static inline int compare_numbers(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}
