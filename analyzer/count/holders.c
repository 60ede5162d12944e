#include "analyzer/count/holders.h"

#include <string.h>

#define MOST_HOLDERS (1u << 15)

struct holder {
    uint64_t pid;
    const struct call_stack *stack;
    const char *query;
};

static guint holder_hash(const void *key)
{
    const struct holder *holder = key;
    return (holder->pid * 1000003 + g_direct_hash(holder->stack)) * 1000003 +
           g_direct_hash(holder->query);
}

static gboolean holder_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct holder)) == 0;
}

static void holder_free(void *data)
{
    struct holder *holder = data;
    stack_release(holder->stack);
    name_release(holder->query);
    g_free(holder);
}

void holders_init(struct holders *holders)
{
    holders->most = MOST_HOLDERS;
    holders->all = g_ptr_array_new_with_free_func(holder_free);
    for (int number = NO_HOLDER; number <= WOKEN; number++)
        g_ptr_array_add(holders->all, g_new0(struct holder, 1));
    holders->numbers = g_hash_table_new(holder_hash, holder_equal);
}

void holders_clear(struct holders *holders)
{
    g_hash_table_unref(holders->numbers);
    g_ptr_array_unref(holders->all);
}

static uint32_t number_of(struct holders *holders, struct holder holder)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(holders->numbers, &holder));
    if (!number) {
        number = holders->all->len;
        stack_keep(holder.stack);
        name_keep(holder.query);
        g_ptr_array_add(holders->all, g_memdup2(&holder, sizeof holder));
        g_hash_table_insert(holders->numbers, holders->all->pdata[number],
                            GUINT_TO_POINTER(number));
    }
    return number;
}

uint32_t holders_number(struct holders *holders, const struct context *releaser)
{
    return number_of(holders, (struct holder){holders->wants_pid ? releaser->pid : 0,
                                              holders->wants_stack ? releaser->stack : NULL,
                                              holders->wants_query ? releaser->query : NULL});
}

struct context holders_behind(const struct holders *holders, const struct context *waiter,
                              uint32_t number)
{
    const struct holder *holder = holders->all->pdata[number];
    struct context context = *waiter;
    context.state = number == NO_HOLDER ? STATE_UNKNOWN
                    : number == WOKEN   ? STATE_WOKEN
                                        : STATE_HELD;
    context.holder_pid = holder->pid;
    context.holder_stack = holder->stack;
    context.holder_query = holder->query;
    return context;
}

/* How one holder appears in the releases that are still kept. */
struct usage {
    uint64_t most_ns; /* the most time of a wait that can be charged to it */
    bool is_used;
    uint32_t new_number;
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

bool holders_renumber(struct holders *holders, struct releases *releases)
{
    if (holders->all->len < holders->most)
        return false;
    struct holders old = *holders;
    g_autofree struct usage *usages = g_new0(struct usage, old.all->len);
    releases_visit(releases, weigh_release, usages);
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    for (uint32_t number = WOKEN + 1; number < old.all->len; number++)
        if (usages[number].is_used)
            g_ptr_array_add(used, &usages[number]);
    g_ptr_array_sort(used, by_falling_time);

    /* Folding is needed only while a stuck wait keeps old releases from being forgotten. */
    holders_init(holders);
    for (guint i = 0; i < used->len; i++) {
        struct usage *usage = used->pdata[i];
        struct holder holder = *(struct holder *)old.all->pdata[usage - usages];
        if (holders->may_fold && i >= MOST_HOLDERS / 2) {
            holder.stack = stack_folded(holder.stack, SITE_DEPTH);
            holder.query = holder.query ? name_intern(OTHERS_NAME) : NULL;
        }
        usage->new_number = number_of(holders, holder);
    }
    releases_visit(releases, renumber_release, usages);
    holders->most = MAX(MOST_HOLDERS, 2 * holders->all->len);
    holders_clear(&old);
    return true;
}
