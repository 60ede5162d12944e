#include "analyzer/model/breakdown.h"

struct breakdown {
    struct profile *profile;
    GHashTable *rows_by_lock;
    GPtrArray *no_rows;
};

gboolean same_lock(const void *left_context, const void *right_context)
{
    const struct context *left = left_context, *right = right_context;
    return left->lock == right->lock && left->kind == right->kind;
}

guint lock_hash(const void *context)
{
    return g_direct_hash(((const struct context *)context)->lock);
}

struct breakdown *breakdown_new(const struct profile *profile, const char *keys)
{
    g_autofree char *all_keys = g_strconcat(LOCK_KEYS ",", keys, NULL);
    struct breakdown breakdown = {
        profile_regroup(profile, all_keys),
        g_hash_table_new_full(lock_hash, same_lock, NULL, (GDestroyNotify)g_ptr_array_unref),
        g_ptr_array_new(),
    };
    g_autoptr(GPtrArray) ranking = profile_ranking(breakdown.profile);
    for (guint i = 0; i < ranking->len; i++) {
        struct row *row = ranking->pdata[i];
        GPtrArray *rows = g_hash_table_lookup(breakdown.rows_by_lock, &row->context);
        if (!rows)
            g_hash_table_insert(breakdown.rows_by_lock, &row->context, rows = g_ptr_array_new());
        g_ptr_array_add(rows, row);
    }
    return g_memdup2(&breakdown, sizeof breakdown);
}

void breakdown_free(struct breakdown *breakdown)
{
    g_hash_table_unref(breakdown->rows_by_lock);
    g_ptr_array_unref(breakdown->no_rows);
    profile_free(breakdown->profile);
    g_free(breakdown);
}

GPtrArray *breakdown_rows(struct breakdown *breakdown, const struct context *lock)
{
    return g_hash_table_lookup(breakdown->rows_by_lock, lock) ?: breakdown->no_rows;
}

struct rows_sum rows_sum(const GPtrArray *rows)
{
    struct rows_sum sum = {0};
    for (guint i = 0; i < rows->len; i++) {
        sum.count += ((const struct row *)rows->pdata[i])->lengths.count;
        sum.wait_ns += ((const struct row *)rows->pdata[i])->wait_ns;
    }
    return sum;
}
