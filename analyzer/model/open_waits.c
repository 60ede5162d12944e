#include "analyzer/model/open_waits.h"

#include "common/units.h"

static void open_wait_clear(void *data)
{
    struct open_wait *wait = data;
    context_release(&wait->context);
    g_array_unref(wait->holders);
}

GArray *open_waits_new(void)
{
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(struct open_wait));
    g_array_set_clear_func(waits, open_wait_clear);
    return waits;
}

void open_waits_add(GArray *waits, struct open_wait wait)
{
    context_keep(&wait.context);
    g_array_ref(wait.holders);
    g_array_append_val(waits, wait);
}

GArray *holder_list_new(void)
{
    GArray *holders = g_array_new(FALSE, FALSE, sizeof(struct context));
    g_array_set_clear_func(holders, (GDestroyNotify)context_release);
    return holders;
}

void holder_list_add(GArray *holders, struct context holder)
{
    context_keep(&holder);
    g_array_append_val(holders, holder);
}

int open_wait_compare(const void *left_wait, const void *right_wait)
{
    const struct open_wait *left = left_wait, *right = right_wait;
    return compare_numbers(left->start_ns, right->start_ns)
               ?: compare_numbers(left->context.pid, right->context.pid);
}

const struct open_wait *open_waits_find(GArray *waits, const struct open_wait *wait)
{
    guint index;
    return g_array_binary_search(waits, wait, open_wait_compare, &index) ? wait_at(waits, index)
                                                                         : NULL;
}

const struct context *open_wait_main_holder(const struct open_wait *wait)
{
    for (guint i = 0; wait->next && i < wait->holders->len; i++)
        if (holder_at(wait, i)->pid == wait->next->context.pid)
            return holder_at(wait, i);
    return wait->holders->len ? holder_at(wait, 0) : NULL;
}
