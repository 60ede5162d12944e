#include "analyzer/count/holders.h"

#include <string.h>

#define MOST_CULPRITS (1u << 15)

static guint culprit_hash(const void *key)
{
    const struct culprit *culprit = key;
    return (culprit->pid * 1000003 + g_direct_hash(culprit->stack)) * 1000003 +
           g_direct_hash(culprit->query);
}

static gboolean culprit_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct culprit)) == 0;
}

static void culprit_free(void *data)
{
    struct culprit *culprit = data;
    stack_release(culprit->stack);
    name_release(culprit->query);
    g_free(culprit);
}

void culprits_init(struct culprits *culprits)
{
    culprits->most = MOST_CULPRITS;
    culprits->all = g_ptr_array_new_with_free_func(culprit_free);
    for (int holder = NO_HOLDER; holder <= WOKEN; holder++)
        g_ptr_array_add(culprits->all, g_new0(struct culprit, 1));
    culprits->numbers = g_hash_table_new(culprit_hash, culprit_equal);
}

void culprits_clear(struct culprits *culprits)
{
    g_hash_table_unref(culprits->numbers);
    g_ptr_array_unref(culprits->all);
}

static uint32_t number_of(struct culprits *culprits, struct culprit culprit)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(culprits->numbers, &culprit));
    if (!number) {
        number = culprits->all->len;
        stack_keep(culprit.stack);
        name_keep(culprit.query);
        g_ptr_array_add(culprits->all, g_memdup2(&culprit, sizeof culprit));
        g_hash_table_insert(culprits->numbers, culprits->all->pdata[number],
                            GUINT_TO_POINTER(number));
    }
    return number;
}

uint32_t culprits_number(struct culprits *culprits, const struct context *releaser)
{
    return number_of(culprits, (struct culprit){culprits->wants_pid ? releaser->pid : 0,
                                                culprits->wants_stack ? releaser->stack : NULL,
                                                culprits->wants_query ? releaser->query : NULL});
}

/* What the releases tell of a holder. */
struct usage {
    uint64_t most_ns;
    bool is_used;
    uint32_t old_number, new_number;
};

static void weigh_release(struct release *release, uint64_t most_ns, void *usages)
{
    struct usage *usage = (struct usage *)usages + release->holder;
    usage->most_ns += most_ns;
    usage->is_used = true;
}

static void renumber_release(struct release *release, G_GNUC_UNUSED uint64_t most_ns, void *usages)
{
    release->holder = ((struct usage *)usages)[release->holder].new_number;
}

static int by_falling_time(const void *left_place, const void *right_place)
{
    const struct usage *left = *(struct usage *const *)left_place;
    const struct usage *right = *(struct usage *const *)right_place;
    return (left->most_ns < right->most_ns) - (left->most_ns > right->most_ns);
}

bool culprits_renumber(struct culprits *culprits, struct releases *releases)
{
    if (culprits->all->len < culprits->most)
        return false;
    struct culprits old = *culprits;
    g_autofree struct usage *usages = g_new0(struct usage, old.all->len);
    releases_visit(releases, weigh_release, usages);
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    for (uint32_t number = WOKEN + 1; number < old.all->len; number++) {
        usages[number].old_number = number;
        if (usages[number].is_used)
            g_ptr_array_add(used, &usages[number]);
    }
    g_ptr_array_sort(used, by_falling_time);

    /* So many are in use only while a stuck wait keeps releases from being forgotten. */
    culprits_init(culprits);
    for (guint i = 0; i < used->len; i++) {
        struct usage *usage = used->pdata[i];
        struct culprit culprit = *(struct culprit *)old.all->pdata[usage->old_number];
        if (culprits->may_fold && i >= MOST_CULPRITS / 2) {
            culprit.stack = stack_folded(culprit.stack, SITE_DEPTH);
            culprit.query = culprit.query ? name_intern(OTHERS_NAME) : NULL;
        }
        usage->new_number = number_of(culprits, culprit);
    }
    releases_visit(releases, renumber_release, usages);
    culprits->most = MAX(MOST_CULPRITS, 2 * culprits->all->len);
    culprits_clear(&old);
    return true;
}
