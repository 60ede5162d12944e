#include "analyzer/count/releases.h"

#include <glib.h>
#include <stdlib.h>

#include "analyzer/model/stats/timeline.h"

#define MOST_GAPS 1024
#define RELEASES_PER_LIST 8 /* an empty list takes as much memory as so many releases */

/* The releases of one lock. */
struct release_list {
    GArray *releases;
    guint sorted;           /* so many at the start are in order */
    uint64_t known_from_ns; /* earlier releases were dropped */
};

struct releases {
    uint64_t uncounted_from_ns;
    GHashTable *lists; /* by address */
    size_t count, limit;
    uint64_t known_from_ns;
    GArray *gaps; /* the ranges in which releases may be missing: in order, and apart */

    GArray *stretches;
    GArray *places; /* by holder: the index of its stretch; stale unless that names the holder */
};

static void list_free(void *data)
{
    struct release_list *list = data;
    g_array_unref(list->releases);
    g_free(list);
}

struct releases *releases_new(size_t limit, uint64_t uncounted_from_ns)
{
    struct releases all = {
        .lists = g_hash_table_new_full(NULL, NULL, NULL, list_free),
        .limit = limit,
        .uncounted_from_ns = uncounted_from_ns ?: UINT64_MAX,
        .gaps = g_array_new(FALSE, FALSE, sizeof(struct range)),
        .stretches = g_array_new(FALSE, TRUE, sizeof(struct stretch)),
        .places = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
    };
    g_array_set_size(all.stretches, 1);
    g_array_set_size(all.places, 1);
    return g_memdup2(&all, sizeof all);
}

void releases_free(struct releases *all)
{
    g_hash_table_unref(all->lists);
    g_array_unref(all->gaps);
    g_array_unref(all->stretches);
    g_array_unref(all->places);
    g_free(all);
}

static struct release *release_at(const struct release_list *list, guint place)
{
    return &g_array_index(list->releases, struct release, place);
}

/* The index of the first sorted release that is not before this time. */
static guint first_from(const struct release_list *list, uint64_t time_ns)
{
    guint low = 0, high = list->sorted;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (release_at(list, middle)->time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int by_time(const void *left_release, const void *right_release)
{
    const struct release *left = left_release, *right = right_release;
    return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

static void list_sort(struct release_list *list)
{
    guint count = list->releases->len;
    if (list->sorted == count)
        return;
    uint64_t earliest_ns = UINT64_MAX;
    for (guint i = list->sorted; i < count; i++)
        earliest_ns = MIN(earliest_ns, release_at(list, i)->time_ns);
    guint start = first_from(list, earliest_ns);
    qsort(release_at(list, start), count - start, sizeof(struct release), by_time);
    list->sorted = count;
}

/* Drops the oldest. It copies the rest, since a GArray never gives memory back. */
static void list_drop(struct releases *all, struct release_list *list, guint count)
{
    if (count == 0)
        return;
    list->known_from_ns = MAX(list->known_from_ns, release_at(list, count - 1)->time_ns);
    list->sorted -= count;
    all->count -= count;
    g_autoptr(GArray) old = list->releases;
    list->releases = g_array_new(FALSE, FALSE, sizeof(struct release));
    g_array_append_vals(list->releases, (struct release *)old->data + count, list->sorted);
}

static gboolean forget_in_list(G_GNUC_UNUSED void *address, void *data, void *owner)
{
    struct release_list *list = data;
    struct releases *all = owner;
    list_sort(list);
    list_drop(all, list, first_from(list, all->known_from_ns));
    return list->sorted == 0;
}

void releases_forget(struct releases *all, uint64_t before_ns)
{
    if (before_ns <= all->known_from_ns)
        return;
    all->known_from_ns = before_ns;
    g_hash_table_foreach_remove(all->lists, forget_in_list, all);
}

static bool is_within(const struct releases *all, size_t limit)
{
    return all->count + (size_t)g_hash_table_size(all->lists) * RELEASES_PER_LIST <= limit;
}

/*
 * A stuck wait keeps all releases since its start from being forgotten. Its own lock has few of
 * them, so dropping half of each list spares those. If there are too many locks, everything goes.
 */
static void make_room(struct releases *all)
{
    GHashTableIter lists;
    g_hash_table_iter_init(&lists, all->lists);
    for (void *next; g_hash_table_iter_next(&lists, NULL, &next);) {
        struct release_list *list = next;
        list_sort(list);
        list_drop(all, list, list->sorted / 2);
    }
    if (is_within(all, all->limit - all->limit / 8))
        return;
    g_hash_table_iter_init(&lists, all->lists);
    for (void *next; g_hash_table_iter_next(&lists, NULL, &next);) {
        const struct release_list *list = next;
        all->known_from_ns = MAX(all->known_from_ns, release_at(list, list->sorted - 1)->time_ns);
    }
    all->count = 0;
    g_hash_table_remove_all(all->lists);
}

static void make_place(struct releases *all, uint32_t holder)
{
    if (holder >= all->places->len) {
        g_array_set_size(all->places, holder + 1);
        g_array_set_size(all->stretches, holder + 1);
    }
}

void releases_add(struct releases *all, uint64_t address, struct release release)
{
    if (!is_within(all, all->limit))
        make_room(all);
    struct release_list *list = g_hash_table_lookup(all->lists, GSIZE_TO_POINTER(address));
    if (!list) {
        list = g_new0(struct release_list, 1);
        list->releases = g_array_new(FALSE, FALSE, sizeof release);
        g_hash_table_insert(all->lists, GSIZE_TO_POINTER(address), list);
    }
    g_array_append_val(list->releases, release);
    all->count++;
    make_place(all, release.holder);
}

void releases_visit(struct releases *all, release_visitor *visit, void *data)
{
    GHashTableIter lists;
    g_hash_table_iter_init(&lists, all->lists);
    for (void *next; g_hash_table_iter_next(&lists, NULL, &next);) {
        struct release_list *list = next;
        list_sort(list);
        uint64_t before_ns = MAX(all->known_from_ns, list->known_from_ns);
        for (guint i = 0; i < list->sorted; i++) {
            struct release *release = release_at(list, i);
            visit(release, release->time_ns - MIN(release->time_ns, before_ns), data);
            make_place(all, release->holder);
            before_ns = release->time_ns;
        }
    }
}

static struct range *gap_at(const struct releases *all, guint place)
{
    return &g_array_index(all->gaps, struct range, place);
}

void releases_interrupt(struct releases *all, uint64_t from_ns)
{
    guint count = all->gaps->len;
    for (; count && gap_at(all, count - 1)->until_ns >= from_ns; count--)
        from_ns = MIN(from_ns, gap_at(all, count - 1)->since_ns);
    g_array_set_size(all->gaps, count + 1);
    *gap_at(all, count) = (struct range){from_ns, RANGE_OPEN};
    if (count == MOST_GAPS) {
        gap_at(all, 1)->since_ns = gap_at(all, 0)->since_ns;
        g_array_remove_index(all->gaps, 0);
    }
}

void releases_resume(struct releases *all, uint64_t to_ns)
{
    struct range *last = all->gaps->len ? gap_at(all, all->gaps->len - 1) : NULL;
    if (last && last->until_ns == RANGE_OPEN)
        last->until_ns = MAX(to_ns, last->since_ns);
}

/* The state of dividing one wait, release by release. */
struct walk {
    const struct release_list *list;
    uint64_t at_ns, longest_ns, uncounted_from_ns;
    struct stretch *stretches;
    uint32_t *places;
    struct stretches result;
};

static void walk_charge(struct walk *walk, uint32_t holder, uint64_t until_ns)
{
    if (until_ns <= walk->at_ns)
        return;
    uint32_t *place = &walk->places[holder];
    if (*place >= walk->result.count || walk->stretches[*place].holder != holder) {
        *place = walk->result.count++;
        walk->stretches[*place] = (struct stretch){.holder = holder};
    }
    walk->stretches[*place].ns +=
        MIN(until_ns, walk->uncounted_from_ns) - MIN(walk->at_ns, walk->uncounted_from_ns);
    walk->at_ns = until_ns;
}

/* Goes as far as the last release up to until_ns, and returns it if there is one. */
static const struct release *walk_releases(struct walk *walk, uint64_t until_ns)
{
    const struct release_list *list = walk->list;
    const struct release *last = NULL;
    for (guint i = first_from(list, walk->at_ns); i < list->sorted; i++) {
        const struct release *release = release_at(list, i);
        if (release->time_ns > until_ns)
            break;
        if (last && release->time_ns == last->time_ns)
            continue;
        if (release->time_ns - walk->at_ns > walk->longest_ns) {
            walk->longest_ns = release->time_ns - walk->at_ns;
            walk->result.longest = *release;
        }
        walk_charge(walk, release->holder, release->time_ns);
        last = release;
    }
    return last;
}

struct stretches releases_split(struct releases *all, uint64_t address, uint64_t from_ns,
                                uint64_t to_ns, bool ends_in_wakeup)
{
    struct release_list empty = {.releases = &(GArray){0}};
    struct release_list *list =
        g_hash_table_lookup(all->lists, GSIZE_TO_POINTER(address)) ?: &empty;
    list_sort(list);
    struct walk walk = {.list = list,
                        .at_ns = from_ns,
                        .uncounted_from_ns = all->uncounted_from_ns,
                        .stretches = (struct stretch *)all->stretches->data,
                        .places = (uint32_t *)all->places->data};
    walk_charge(&walk, NO_HOLDER, MIN(to_ns, MAX(all->known_from_ns, list->known_from_ns)));

    /* A release that is missing in a gap would have ended the stretch that runs into the gap. */
    guint next_gap = all->gaps->len;
    while (next_gap && gap_at(all, next_gap - 1)->until_ns > walk.at_ns)
        next_gap--;
    for (; next_gap < all->gaps->len && gap_at(all, next_gap)->since_ns < to_ns; next_gap++) {
        walk_releases(&walk, gap_at(all, next_gap)->since_ns);
        walk_charge(&walk, NO_HOLDER, MIN(to_ns, gap_at(all, next_gap)->until_ns));
    }

    const struct release *last = walk.at_ns < to_ns ? walk_releases(&walk, to_ns) : NULL;
    if (last && (ends_in_wakeup || last->time_ns == to_ns))
        walk.result.last = *last;
    walk_charge(&walk, walk.result.last.holder, to_ns);
    walk.result.each = walk.stretches;
    return walk.result;
}
