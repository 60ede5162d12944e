/* Where each lock's time went: its rows under some more keys, for a report and for `top`. */
#pragma once

#include "analyzer/model/profile.h"

#define LOCK_KEYS "lock,kind"

/* Compare and hash a `struct context` by its lock alone. */
gboolean same_lock(const void *left, const void *right);
guint lock_hash(const void *context);

/* `keys` is a list such as "relation,database", all of which the profile has. */
struct breakdown *breakdown_new(const struct profile *profile, const char *keys);
void breakdown_free(struct breakdown *breakdown);

/* One lock's rows, by falling time. The breakdown owns them and the array. */
GPtrArray *breakdown_rows(struct breakdown *breakdown, const struct context *lock);

struct rows_sum {
    uint64_t count, wait_ns;
};
struct rows_sum rows_sum(const GPtrArray *rows);
