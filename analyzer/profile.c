#include "analyzer/profile.h"

#include <string.h>

static guint row_hash(const void *key)
{
    const struct row *row = key;
    uint64_t hash = 0;
    for (size_t i = 0; i < row->grouping->count; i++)
        hash = (hash + row->grouping->keys[i]->of(&row->context).bits) * 0x9e3779b97f4a7c15;
    return (guint)(hash >> 32);
}

/* The first key that tells two rows apart, or NULL. */
static const struct key *first_difference(const struct row *left, const struct row *right)
{
    for (size_t i = 0; i < left->grouping->count; i++) {
        const struct key *key = left->grouping->keys[i];
        if (key->of(&left->context).bits != key->of(&right->context).bits)
            return key;
    }
    return NULL;
}

static gboolean row_equal(const void *left, const void *right)
{
    return !first_difference(left, right);
}

static void row_free(void *data)
{
    struct row *row = data;
    histogram_clear(&row->lengths);
    g_free(row);
}

struct profile *profile_new(const struct grouping *grouping)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->grouping = *grouping;
    profile->rows = g_hash_table_new_full(row_hash, row_equal, row_free, NULL);
    profile->strategy_marks = g_array_new(FALSE, FALSE, sizeof(struct strategy_mark));
    return profile;
}

void profile_free(struct profile *profile)
{
    g_hash_table_unref(profile->rows);
    g_array_unref(profile->strategy_marks);
    g_free(profile);
}

struct row *profile_row(struct profile *profile, const struct context *context)
{
    struct row wanted = {.grouping = &profile->grouping, .context = *context};
    struct row *row = g_hash_table_lookup(profile->rows, &wanted);
    if (!row) {
        row = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(profile->rows, row);
    }
    return row;
}

bool profile_add(struct profile *profile, struct row *row, uint64_t count, uint64_t wait_ns,
                 uint64_t sleep_ns)
{
    if (count > HISTOGRAM_MAX_COUNT - profile->waits || wait_ns > INT64_MAX - profile->wait_ns)
        return false;
    profile->waits += count;
    profile->wait_ns += wait_ns;
    row->wait_ns += wait_ns;
    row->sleep_ns += MIN(sleep_ns, wait_ns);
    /* Rounded down, the mean is never longer than the longest of the waits. */
    histogram_add(&row->lengths, count == 1 ? wait_ns : wait_ns / count, count);
    return true;
}

struct profile *profile_regroup(const struct profile *profile, const struct grouping *grouping)
{
    struct profile *coarser = profile_new(grouping);
    coarser->overview = profile->overview;
    g_array_append_vals(coarser->strategy_marks, profile->strategy_marks->data,
                        profile->strategy_marks->len);
    coarser->waits = profile->waits;
    coarser->wait_ns = profile->wait_ns;
    GHashTableIter rows;
    g_hash_table_iter_init(&rows, profile->rows);
    for (void *next; g_hash_table_iter_next(&rows, &next, NULL);) {
        const struct row *from = next;
        struct row *into = profile_row(coarser, &from->context);
        into->wait_ns += from->wait_ns;
        into->sleep_ns += from->sleep_ns;
        histogram_merge(&into->lengths, &from->lengths);
    }
    return coarser;
}

/* Ties go by name, so that a trace always gives the same report. */
static int by_falling_time(const void *left_place, const void *right_place)
{
    const struct row *left = *(struct row *const *)left_place;
    const struct row *right = *(struct row *const *)right_place;
    if (left->wait_ns != right->wait_ns)
        return left->wait_ns > right->wait_ns ? -1 : 1;
    const struct key *key = first_difference(left, right);
    if (!key)
        return 0;
    g_autofree char *left_text = key_text(key, &left->context);
    g_autofree char *right_text = key_text(key, &right->context);
    return strcmp(left_text, right_text);
}

GPtrArray *profile_ranking(const struct profile *profile)
{
    GPtrArray *ranking = g_ptr_array_new();
    GHashTableIter rows;
    g_hash_table_iter_init(&rows, profile->rows);
    for (void *row; g_hash_table_iter_next(&rows, &row, NULL);)
        if (((struct row *)row)->lengths.count)
            g_ptr_array_add(ranking, row);
    g_ptr_array_sort(ranking, by_falling_time);
    return ranking;
}

struct measures row_measures(const struct row *row)
{
    return (struct measures){{
        {"count", row->lengths.count},
        {"wait_ns", row->wait_ns},
        {"spin_ns", row->wait_ns - row->sleep_ns},
        {"sleep_ns", row->sleep_ns},
        {"p50_ns", histogram_percentile(&row->lengths, 50)},
        {"p99_ns", histogram_percentile(&row->lengths, 99)},
        {"max_ns", row->lengths.max_ns},
    }};
}
