/* Times and sizes as people type and read them. */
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

struct short_text {
    char text[24];
};

/* Three significant digits and a unit: "1.25 ms". */
struct short_text duration_format(uint64_t ns);
