/*
 * The slots are not read at one instant, so under load they can show a cycle that never existed.
 * A process that does not stir releases nothing, however. So if every member of a cycle has slept
 * through the reading of the holders, all of its holds stood at once. That it has also slept since
 * the snapshot before, and for STUCK_NS, rules out one that was woken and is short of a CPU.
 */
#include "analyzer/findings/alerts.h"

#define ENDLESS G_MAXUINT

struct search {
    struct present *present;
    GHashTable *waits_by_pid;
    guint *lengths;      /* of the chain from each wait; 0 until it is visited */
    GHashTable *covered; /* the locks of the alerts so far */
    GArray *alerts;
};

static guint *length_of(const struct search *search, const struct open_wait *wait)
{
    return &search->lengths[wait - wait_at(search->present, 0)];
}

/* While a wait is being followed it counts as endless, which it is if the search comes back. */
static guint follow(struct search *search, struct open_wait *wait)
{
    guint *length = length_of(search, wait), longest = 0;
    if (*length)
        return *length;
    *length = ENDLESS;
    for (guint i = 0; wait->is_steady && i < wait->holds->len && longest != ENDLESS; i++) {
        const struct holder *holder = &g_array_index(wait->holds, struct hold, i).raw;
        struct open_wait *next =
            g_hash_table_lookup(search->waits_by_pid, GUINT_TO_POINTER(holder->pid));
        guint beyond = next && holder_blocks(holder, &wait->raw) ? follow(search, next) : 0;
        if (beyond > longest) {
            longest = beyond;
            wait->next = next;
        }
    }
    return *length = longest == ENDLESS ? ENDLESS : longest + 1;
}

GPtrArray *chain_from(const struct open_wait *wait)
{
    GPtrArray *chain = g_ptr_array_new();
    for (; wait && !g_ptr_array_find(chain, wait, NULL); wait = wait->next)
        g_ptr_array_add(chain, (void *)wait);
    return chain;
}

/* Some spins do not show an address, and go by their site. */
static void *lock_of(const struct open_wait *wait)
{
    return GSIZE_TO_POINTER(wait->raw.target.address ?: wait->raw.lock);
}

static bool is_stuck(const struct open_wait *wait)
{
    return wait->is_lasting && wait->age_ns >= STUCK_NS;
}

static void add(struct search *search, enum alert_type type, GPtrArray *waits)
{
    g_autoptr(GHashTable) locks = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < waits->len; i++) {
        g_hash_table_add(locks, lock_of(waits->pdata[i]));
        g_hash_table_add(search->covered, lock_of(waits->pdata[i]));
    }
    guint waiting = 0;
    for (guint i = 0; i < search->present->waits->len; i++)
        waiting += g_hash_table_contains(locks, lock_of(wait_at(search->present, i)));
    struct alert alert = {type, g_ptr_array_ref(waits), waiting - waits->len};
    g_array_append_val(search->alerts, alert);
}

static bool is_deadlock(const GPtrArray *chain)
{
    for (guint i = 0; i < chain->len; i++)
        if (!is_stuck(chain->pdata[i]))
            return false;
    const struct open_wait *last = chain->pdata[chain->len - 1];
    return last->next == chain->pdata[0];
}

static void add_if(struct search *search, const struct open_wait *wait, enum alert_type wanted)
{
    if (!is_stuck(wait) || g_hash_table_contains(search->covered, lock_of(wait)))
        return;
    g_autoptr(GPtrArray) chain = chain_from(wait);
    bool is_alert = wanted == ALERT_DEADLOCK   ? is_deadlock(chain)
                    : wanted == ALERT_SPINLOCK ? wait->is_spin && wait->age_ns >= STUCK_SPIN_NS
                    : wanted == ALERT_CHAIN    ? chain->len > 1
                                            : wait->holds->len > 0 || wait->may_have_unseen_holder;
    if (is_alert)
        add(search, wanted, chain);
}

static int by_falling_length(const void *left, const void *right, void *search)
{
    guint left_length = *length_of(search, *(struct open_wait *const *)left);
    guint right_length = *length_of(search, *(struct open_wait *const *)right);
    return (left_length < right_length) - (left_length > right_length);
}

static void alert_clear(void *alert)
{
    g_ptr_array_unref(((struct alert *)alert)->waits);
}

GArray *alerts_find(struct present *present)
{
    g_autoptr(GHashTable) waits_by_pid = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    g_autofree guint *lengths = g_new0(guint, present->waits->len);
    struct search search = {present, waits_by_pid, lengths, covered,
                            g_array_new(FALSE, FALSE, sizeof(struct alert))};
    g_array_set_clear_func(search.alerts, alert_clear);

    g_autoptr(GPtrArray) waits = g_ptr_array_new();
    for (guint i = 0; i < present->waits->len; i++) {
        struct open_wait *wait = wait_at(present, i);
        g_ptr_array_add(waits, wait);
        if (wait->is_steady)
            g_hash_table_insert(waits_by_pid, GUINT_TO_POINTER(wait->raw.pid), wait);
    }
    for (guint i = 0; i < waits->len; i++)
        follow(&search, waits->pdata[i]);

    /* A chain covers its own tails. The sort is stable, so among equals the oldest leads. */
    g_ptr_array_sort_with_data(waits, by_falling_length, &search);
    for (enum alert_type type = 0; type <= ALERT_BLOCKED; type++)
        for (guint i = 0; i < waits->len; i++)
            add_if(&search, waits->pdata[i], type);
    return search.alerts;
}
