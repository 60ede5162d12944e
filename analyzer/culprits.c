#include "analyzer/culprits.h"

#include <string.h>

#include "analyzer/releases.h"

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

void culprits_init(struct culprits *culprits)
{
    culprits->all = g_ptr_array_new_with_free_func(g_free);
    for (int holder = NO_HOLDER; holder <= WOKEN; holder++)
        g_ptr_array_add(culprits->all, g_new0(struct culprit, 1));
    culprits->numbers = g_hash_table_new(culprit_hash, culprit_equal);
}

void culprits_clear(struct culprits *culprits)
{
    g_hash_table_unref(culprits->numbers);
    g_ptr_array_unref(culprits->all);
}

uint32_t culprits_number(struct culprits *culprits, const struct context *releaser)
{
    struct culprit culprit = {culprits->wants_pid ? releaser->pid : 0,
                              culprits->wants_stack ? releaser->stack : NULL,
                              culprits->wants_query ? releaser->query : NULL};
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(culprits->numbers, &culprit));
    if (!number) {
        number = culprits->all->len;
        g_ptr_array_add(culprits->all, g_memdup2(&culprit, sizeof culprit));
        g_hash_table_insert(culprits->numbers, culprits->all->pdata[number],
                            GUINT_TO_POINTER(number));
    }
    return number;
}
