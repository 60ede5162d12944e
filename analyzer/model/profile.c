#include "analyzer/model/profile.h"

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
    context_release(&row->context);
    histogram_clear(&row->lengths);
    g_free(row->timeline);
    band_timelines_free(row->bands);
    g_free(row);
}

static void single_wait_clear(void *wait)
{
    context_release(&((struct single_wait *)wait)->context);
}

struct profile *profile_new(const struct grouping *grouping)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->grouping = *grouping;
    profile->needs = grouping_needs(grouping);
    profile->rows = g_hash_table_new_full(row_hash, row_equal, row_free, NULL);
    profile->strategy_marks = g_array_new(FALSE, FALSE, sizeof(struct strategy_mark));
    profile->checkpoints = g_array_new(FALSE, FALSE, sizeof(struct checkpoint_mark));
    profile->exact_totals = g_array_new(FALSE, TRUE, sizeof(struct exact_totals));
    profile->unfinished_waits = g_array_new(FALSE, FALSE, sizeof(struct single_wait));
    g_array_set_clear_func(profile->unfinished_waits, single_wait_clear);
    return profile;
}

static struct profile *add_detail(struct profile *profile, enum detail which, const char *keys)
{
    struct grouping grouping = grouping_of(keys);
    struct profile *detail = profile->details[which] = profile_new(&grouping);
    detail->is_detail = which != DETAIL_LENGTH_TIMES; /* that one needs percentiles */
    return detail;
}

void profile_add_details(struct profile *profile)
{
    add_detail(profile, DETAIL_TARGETS,
               "lock,kind,mode,stack,extension,instance,address,object,database,relation");
    add_detail(profile, DETAIL_QUERIES, "lock,kind,query,query_id");
    add_detail(profile, DETAIL_HOLDERS, "lock,kind,site,state,holder_stack,holder_query");
}

void profile_add_timed_details(struct profile *with_details)
{
    add_detail(with_details, DETAIL_HOLDER_TIMES, "lock,kind,state,holder_stack")->has_timeline =
        true;
    add_detail(with_details, DETAIL_LENGTH_TIMES, "lock,kind")->has_bands = true;
}

void profile_free(struct profile *profile)
{
    if (profile->wait_writer)
        profile->wait_writer->free(profile->wait_writer);
    g_hash_table_unref(profile->rows);
    g_array_unref(profile->strategy_marks);
    g_array_unref(profile->checkpoints);
    g_array_unref(profile->exact_totals);
    g_array_unref(profile->unfinished_waits);
    single_wait_clear(&profile->longest_wait);
    for (size_t i = 0; i < DETAILS; i++)
        g_clear_pointer(&profile->details[i], profile_free);
    g_free(profile);
}

/* A row would otherwise hold on to the memory of its first wait's stacks and queries. */
static void drop_unneeded(struct context *context, struct transient_needs needs)
{
    context->stack = needs.stack ? context->stack : NULL;
    context->query = needs.query ? context->query : NULL;
    context->holder_stack = needs.holder_stack ? context->holder_stack : NULL;
    context->holder_query = needs.holder_query ? context->holder_query : NULL;
}

struct row *profile_row(struct profile *profile, const struct context *context)
{
    struct row wanted = {.grouping = &profile->grouping, .context = *context};
    struct row *row = g_hash_table_lookup(profile->rows, &wanted);
    if (!row) {
        row = g_memdup2(&wanted, sizeof wanted);
        drop_unneeded(&row->context, profile->needs);
        context_keep(&row->context);
        row->number = profile->rows_made++;
        row->head_start_ns = profile->head_start_ns;
        g_hash_table_add(profile->rows, row);
    }
    return row;
}

bool profile_count(struct profile *profile, const struct amount *amount)
{
    if (amount->count > HISTOGRAM_MAX_COUNT - profile->waits ||
        amount->wait_ns > INT64_MAX - profile->wait_ns)
        return false;
    profile->waits += amount->count;
    profile->wait_ns += amount->wait_ns;
    return true;
}

void profile_charge(const struct profile *profile, struct row *row, const struct amount *amount)
{
    row->wait_ns += amount->wait_ns;
    row->sleep_ns += amount->sleep_ns;
    row->woken_ns += amount->woken_ns;
    row->beaten += amount->beaten;
    row->unfinished += amount->unfinished;
    if (profile->has_timeline)
        timeline_add(&row->timeline, amount->from_ns, amount->to_ns, amount->wait_ns);
    /* Rounded down, the mean is never longer than the longest of the waits. */
    uint64_t mean_ns = amount->count == 1 ? amount->wait_ns + amount->uncounted_ns
                                          : amount->wait_ns / amount->count;
    if (profile->has_bands) {
        unsigned band = histogram_band(mean_ns);
        row->bands = row->bands ?: g_new0(struct band_timelines, 1);
        timeline_add(&row->bands->counts[band], amount->to_ns, amount->to_ns, amount->count);
        timeline_add(&row->bands->ns[band], amount->from_ns, amount->to_ns, amount->wait_ns);
    }
    if (profile->is_detail)
        histogram_count(&row->lengths, mean_ns, amount->count);
    else
        histogram_add(&row->lengths, mean_ns, amount->count);
}

bool profile_add(struct profile *profile, struct row *row, uint64_t count, uint64_t wait_ns,
                 uint64_t sleep_ns)
{
    struct amount amount = {.count = count, .wait_ns = wait_ns, .sleep_ns = MIN(sleep_ns, wait_ns)};
    if (!profile_count(profile, &amount))
        return false;
    profile_charge(profile, row, &amount);
    return true;
}

void row_merge(struct row *into, const struct row *from)
{
    into->wait_ns += from->wait_ns;
    into->sleep_ns += from->sleep_ns;
    into->woken_ns += from->woken_ns;
    into->beaten += from->beaten;
    into->unfinished += from->unfinished;
    histogram_merge(&into->lengths, &from->lengths);
    timeline_merge(&into->timeline, from->timeline);
}

struct profile *profile_regroup(const struct profile *profile, const char *keys)
{
    struct grouping grouping = grouping_of(keys);
    struct profile *coarser = profile_new(&grouping);
    coarser->overview = profile->overview;
    coarser->waits = profile->waits;
    coarser->wait_ns = profile->wait_ns;
    GHashTableIter rows;
    g_hash_table_iter_init(&rows, profile->rows);
    for (void *row; g_hash_table_iter_next(&rows, &row, NULL);)
        row_merge(profile_row(coarser, &((struct row *)row)->context), row);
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
    return key ? key_compare(key, &left->context, &right->context) : 0;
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
        {"woken_ns", row->woken_ns},
        {"beaten", row->beaten},
        {"unfinished", row->unfinished},
    }};
}
