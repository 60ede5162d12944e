#include "analyzer/count/profile_set.h"

#include <string.h>

#include "analyzer/count/thinning.h"
#include "analyzer/filter/filter.h"

struct row_sum {
    struct row *row;
    struct amount amount;
};

struct grouping profile_exact_keys(const struct profile *profile)
{
    return filter_add_keys(profile->overview.filter,
                           profile->is_bounded ? (struct grouping){0} : profile->grouping);
}

static void add_profile(struct profile_set *set, struct profile *profile)
{
    struct grouping keys = filter_add_keys(profile->overview.filter, profile->grouping);
    set->each[set->count] = profile;
    set->splits[set->count++] = grouping_splits_waits(&profile->grouping);
    set->needs_holders |= grouping_splits_waits(&keys);
    set->holders.wants_pid |= grouping_has(&keys, "holder");
    set->holders.wants_stack |= grouping_needs(&keys).holder_stack;
    set->holders.wants_query |= grouping_needs(&keys).holder_query;
}

struct profile_set *profile_set_new(struct profile *profile, const struct clip *clip)
{
    struct profile_set *set = g_new0(struct profile_set, 1);
    set->clip = clip;
    set->row_sums = g_array_new(FALSE, FALSE, sizeof(struct row_sum));
    if (profile->wait_writer)
        set->needs_holders = set->holders.wants_stack = set->holders.wants_query = true;
    add_profile(set, profile);
    for (size_t i = 0; i < DETAILS && profile->details[i]; i++)
        add_profile(set, profile->details[i]);
    struct grouping exact_keys = profile_exact_keys(profile);
    struct transient_needs needs = grouping_needs(&exact_keys);
    set->holders.may_fold = !profile->wait_writer && !needs.holder_stack && !needs.holder_query;
    holders_init(&set->holders);
    return set;
}

void profile_set_free(struct profile_set *set)
{
    g_array_unref(set->row_sums);
    holders_clear(&set->holders);
    g_free(set);
}

static void forget_cached_rows(struct profile_set *set, bool behind_holders_too)
{
    set->generation++;
    if (behind_holders_too)
        memset(set->row_cache, 0, sizeof set->row_cache);
}

/* Frees rows, so the caller must not have a pointer to one. */
static void thin_profiles(struct profile_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (profile_thin(set->each[i])) {
            forget_cached_rows(set, set->splits[i]);
            set->each[0]->overview.has_folded_stacks |= set->each[i]->overview.has_folded_stacks;
        }
}

static void drop_stale_cache(const struct profile_set *set, struct context_ref *context_ref)
{
    if (context_ref->generation != set->generation) {
        context_ref->generation = set->generation;
        context_ref->holder_number = 0;
        memset(context_ref->rows, 0, sizeof context_ref->rows);
    }
}

uint32_t profile_set_holder(struct profile_set *set, struct context_ref *releaser,
                            struct releases *releases)
{
    if (holders_renumber(&set->holders, releases))
        forget_cached_rows(set, true);
    drop_stale_cache(set, releaser);
    if (releaser->context.pid && !releaser->holder_number)
        releaser->holder_number = holders_number(&set->holders, &releaser->context);
    return releaser->holder_number;
}

static struct row *row_of(const struct profile_set *set, size_t index, struct context_ref *waiter)
{
    drop_stale_cache(set, waiter);
    if (!waiter->rows[index])
        waiter->rows[index] = profile_row(set->each[index], &waiter->context);
    return waiter->rows[index];
}

static struct row *row_behind(struct profile_set *set, size_t index, struct context_ref *waiter,
                              uint32_t holder)
{
    const struct row *plain = row_of(set, index, waiter);
    uint64_t hash = ((uintptr_t)plain + ((uint64_t)holder << 40) + holder) * 0x9e3779b97f4a7c15;
    struct cached_row *cached = &set->row_cache[hash >> (64 - ROW_CACHE_BITS)];
    if (cached->without_holder != plain || cached->holder != holder) {
        struct context context = holders_behind(&set->holders, &waiter->context, holder);
        *cached = (struct cached_row){plain, holder, profile_row(set->each[index], &context)};
    }
    return cached->row;
}

void profile_set_count(struct profile_set *set, struct context_ref *waiter,
                       const struct amount *amount, bool parts_follow)
{
    thin_profiles(set);
    for (size_t i = 0; i < set->count; i++) {
        profile_count(set->each[i], amount);
        if (!parts_follow || !set->splits[i])
            profile_charge(set->each[i], row_of(set, i, waiter), amount);
    }
}

/* Parts that go to the same row are summed first, so that a wait counts once in a row. */
static void charge_parts(struct profile_set *set, size_t index, struct context_ref *waiter,
                         const struct amount *whole, const struct wait_part *parts, size_t count)
{
    struct row_sum *sums = (struct row_sum *)set->row_sums->data;
    size_t rows = 0;
    for (const struct wait_part *part = parts; part < parts + count; part++) {
        struct row *row = row_behind(set, index, waiter, part->holder);
        if (row->sum_index >= rows || sums[row->sum_index].row != row) {
            row->sum_index = rows++;
            sums[row->sum_index] = (struct row_sum){row,
                                                    {.count = 1,
                                                     .unfinished = whole->unfinished,
                                                     .from_ns = whole->from_ns,
                                                     .to_ns = whole->to_ns}};
        }
        struct amount *sum = &sums[row->sum_index].amount;
        sum->wait_ns += part->wait_ns;
        sum->sleep_ns += part->sleep_ns;
        sum->woken_ns += part->woken_ns;
        sum->beaten += part->beaten;
    }
    if (rows == 1)
        sums[0].amount.uncounted_ns = whole->uncounted_ns;
    for (size_t i = 0; i < rows; i++)
        profile_charge(set->each[index], sums[i].row, &sums[i].amount);
}

void profile_set_charge_parts(struct profile_set *set, struct context_ref *waiter,
                              const struct amount *whole, const struct wait_part *parts,
                              size_t count)
{
    if (set->row_sums->len < count)
        g_array_set_size(set->row_sums, count);
    thin_profiles(set);
    for (size_t i = 0; i < set->count; i++)
        if (set->splits[i])
            charge_parts(set, i, waiter, whole, parts, count);
}

/* Unlike a holder's number, a release always tells the pid. */
static struct context behind_release(const struct profile_set *set, const struct context *waiter,
                                     struct release release)
{
    struct context context = holders_behind(&set->holders, waiter, release.holder);
    context.holder_pid = release.pid;
    return context;
}

void profile_set_note(struct profile_set *set, const struct context *waiter,
                      const struct traced_waits *waits, const struct stretches *stretches)
{
    struct profile *profile = set->each[0];
    const struct amount *amount = &waits->amount;
    uint64_t length_ns = amount->wait_ns + amount->uncounted_ns;
    if (amount->unfinished || (amount->count == 1 && length_ns > profile->longest_wait.wait_ns)) {
        struct release release = amount->unfinished ? stretches->last : stretches->longest;
        struct single_wait wait = {behind_release(set, waiter, release), length_ns,
                                   waits->woken_at_ns,
                                   release.pid && release.time_ns >= waits->woken_at_ns};
        context_keep(&wait.context);
        if (amount->unfinished) {
            g_array_append_val(profile->unfinished_waits, wait);
        } else {
            context_release(&profile->longest_wait.context);
            profile->longest_wait = wait;
        }
    }
    if (!profile->wait_writer)
        return;
    struct range range = set->clip->range;
    struct counted_wait wait = {
        .context = behind_release(set, waiter, stretches->last),
        .amount = *amount,
        .is_sample = waits->is_sample,
        .release_ns = stretches->last.time_ns - set->clip->origin_ns - range.since_ns,
    };
    wait.was_handed_over = stretches->last.pid && !amount->unfinished &&
                           wait.release_ns <= amount->to_ns &&
                           range.since_ns + amount->to_ns < range.until_ns;
    profile->wait_writer->write(profile->wait_writer, &wait);
}
