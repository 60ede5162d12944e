/*
 * The slots are not read at one instant, so under load they can show a cycle that never existed.
 * But a sleeping process releases no lock. So a cycle counts as a deadlock only if every member
 * slept while the holders were read. Each must also have waited for STUCK_NS, which rules out a
 * process that has been woken and only lacks a CPU.
 */
#include "analyzer/findings/alerts.h"

#include <inttypes.h>

#include "preload/abi/segment.h"

#define ENDLESS G_MAXUINT
#define MOST_LINKS 8

static const struct {
    const char *name, *label, *meaning;
} types[] = {
    [ALERT_DEADLOCK] = {"deadlock", "DEADLOCK",
                        " PostgreSQL neither detects this nor can cancel it: it takes "
                        "a restart in immediate mode."},
    [ALERT_SPINLOCK] = {"spinlock", "SPINLOCK",
                        " After about two minutes PostgreSQL will PANIC with \"stuck "
                        "spinlock\" and end every session."},
    [ALERT_CHAIN] = {"chain", "CHAIN", ""},
    [ALERT_BLOCKED] = {"blocked", "BLOCKED", ""},
};

struct search {
    GArray *waits;
    GHashTable *waits_by_pid;
    guint *lengths;      /* of the chain from each wait; 0 until it is visited */
    GHashTable *covered; /* the locks of the alerts so far */
    GArray *alerts;
};

static guint *length_of(const struct search *search, const struct open_wait *wait)
{
    return &search->lengths[wait - wait_at(search->waits, 0)];
}

/* A holder whose mode is unknown is taken to block, since the waiter sleeps. */
static bool blocks(const struct context *holder, const struct context *waiter)
{
    const char *exclusive = mode_name(KIND_LWLOCK, MODE_EXCLUSIVE);
    return !holder->mode || holder->mode == exclusive || waiter->mode == exclusive;
}

/* While a wait is being followed it counts as endless, which it is if the search comes back. */
static guint follow(struct search *search, struct open_wait *wait)
{
    guint *length = length_of(search, wait), longest = 0;
    if (*length)
        return *length;
    *length = ENDLESS;
    for (guint i = 0; wait->is_steady && i < wait->holders->len && longest != ENDLESS; i++) {
        const struct context *holder = holder_at(wait, i);
        struct open_wait *next =
            g_hash_table_lookup(search->waits_by_pid, GSIZE_TO_POINTER(holder->pid));
        guint beyond = next && blocks(holder, &wait->context) ? follow(search, next) : 0;
        if (beyond > longest) {
            longest = beyond;
            wait->next = next;
        }
    }
    return *length = longest == ENDLESS ? ENDLESS : longest + 1;
}

/* A wait and those that follow from it, up to the first that repeats. */
static GPtrArray *chain_from(const struct open_wait *wait)
{
    GPtrArray *chain = g_ptr_array_new();
    for (; wait && !g_ptr_array_find(chain, wait, NULL); wait = wait->next)
        g_ptr_array_add(chain, (void *)wait);
    return chain;
}

char *process_text(const struct context *context)
{
    return context->backend_type
               ? g_strdup_printf("pid %" PRIu64 " (%s)", context->pid, context->backend_type)
               : g_strdup_printf("pid %" PRIu64, context->pid);
}

static void append_wait(GString *text, const struct open_wait *wait)
{
    g_autofree char *target = target_text(&wait->context.target);
    g_string_append_printf(text, "has waited %s for %s%s", duration_format(wait->age_ns).text,
                           context_kind(&wait->context)->spins ? "the spinlock " : "",
                           or_unknown(wait->context.lock));
    if (*target)
        g_string_append_printf(text, " [%s]", target);

    const struct context *holder = open_wait_main_holder(wait);
    if (wait->may_have_unseen_holder)
        g_string_append(text, ", whose holder cannot be seen");
    if (!holder)
        return;
    g_autofree char *process = process_text(holder);
    g_string_append(text, ", held by ");
    if (wait->holders->len > 1)
        g_string_append_printf(text, "%u processes, among them ", wait->holders->len);
    g_string_append_printf(text, "%s in %s", process, or_unknown(stack_site(holder->stack)));
}

char *chain_text(const struct open_wait *wait)
{
    g_autoptr(GPtrArray) chain = chain_from(wait);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "pid %" PRIu64 " ", wait->context.pid);
    for (guint i = 0; i < chain->len; i++) {
        /* The end of a long chain matters most. */
        if (i == MOST_LINKS - 1 && chain->len > MOST_LINKS) {
            i = chain->len - 1;
            g_string_append_printf(text, ", and so on to pid %" PRIu64,
                                   ((const struct open_wait *)chain->pdata[i])->context.pid);
        }
        g_string_append(text, i ? ", which " : "");
        append_wait(text, chain->pdata[i]);
    }
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

/* Some spinlock waits have no address, and are told apart by the lock's name. */
static void *lock_of(const struct open_wait *wait)
{
    return GSIZE_TO_POINTER(wait->context.target.address) ?: (void *)wait->context.lock;
}

static bool is_stuck(const struct open_wait *wait)
{
    return wait->is_lasting && wait->age_ns >= STUCK_NS;
}

static void add(struct search *search, enum alert_type type, GPtrArray *waits)
{
    g_autoptr(GHashTable) locks = g_hash_table_new(NULL, NULL);
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = 0; i < waits->len; i++) {
        const struct open_wait *wait = waits->pdata[i];
        g_array_append_val(pids, wait->context.pid);
        g_hash_table_add(locks, lock_of(wait));
        g_hash_table_add(search->covered, lock_of(wait));
    }
    guint waiting = 0;
    for (guint i = 0; i < search->waits->len; i++)
        waiting += g_hash_table_contains(locks, lock_of(wait_at(search->waits, i)));
    guint others = waiting - waits->len;
    g_autofree char *chain = chain_text(waits->pdata[0]);
    struct words more =
        words_printf(" %s too.", count_of(others, "other waits", "others wait").text);
    struct alert alert = {type,
                          types[type].name,
                          types[type].label,
                          pids,
                          others,
                          g_strconcat(chain, others ? more.text : "", types[type].meaning, NULL)};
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
    bool is_alert = wanted == ALERT_DEADLOCK ? is_deadlock(chain)
                    : wanted == ALERT_SPINLOCK
                        ? context_kind(&wait->context)->spins && wait->age_ns >= STUCK_SPIN_NS
                    : wanted == ALERT_CHAIN
                        ? chain->len > 1
                        : wait->holders->len > 0 || wait->may_have_unseen_holder;
    if (is_alert)
        add(search, wanted, chain);
}

static int by_falling_length(const void *left, const void *right, void *search)
{
    return compare_numbers(*length_of(search, *(struct open_wait *const *)right),
                           *length_of(search, *(struct open_wait *const *)left));
}

static void alert_clear(void *data)
{
    struct alert *alert = data;
    g_array_unref(alert->pids);
    g_free(alert->text);
}

static GArray *alerts_new(void)
{
    GArray *alerts = g_array_new(FALSE, FALSE, sizeof(struct alert));
    g_array_set_clear_func(alerts, alert_clear);
    return alerts;
}

static void add_alerts(GArray *alerts, GArray *open_waits)
{
    g_autoptr(GHashTable) waits_by_pid = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    g_autofree guint *lengths = g_new0(guint, open_waits->len);
    struct search search = {open_waits, waits_by_pid, lengths, covered, alerts};

    g_autoptr(GPtrArray) waits = g_ptr_array_new();
    for (guint i = 0; i < open_waits->len; i++) {
        struct open_wait *wait = wait_at(open_waits, i);
        g_ptr_array_add(waits, wait);
        if (wait->is_steady)
            g_hash_table_insert(waits_by_pid, GSIZE_TO_POINTER(wait->context.pid), wait);
    }
    for (guint i = 0; i < waits->len; i++)
        follow(&search, waits->pdata[i]);

    /* Longest first, so that a chain's tail gets no alert of its own. Among equals the oldest
     * leads. */
    g_ptr_array_sort_with_data(waits, by_falling_length, &search);
    for (enum alert_type type = 0; type <= ALERT_BLOCKED; type++)
        for (guint i = 0; i < waits->len; i++)
            add_if(&search, waits->pdata[i], type);
}

GArray *alerts_find(GArray *open_waits)
{
    GArray *alerts = alerts_new();
    add_alerts(alerts, open_waits);
    return alerts;
}

static void add_unfinished(GArray *open_waits, const struct single_wait *wait)
{
    g_autoptr(GArray) holders = holder_list_new();
    if (wait->has_holder_at_end)
        holder_list_add(holders, (struct context){.pid = wait->context.holder_pid,
                                                  .stack = wait->context.holder_stack});
    /* The recorder gives a holder only to a wait that was steady. */
    open_waits_add(open_waits, (struct open_wait){wait->context, holders, .age_ns = wait->wait_ns,
                                                  .is_steady = true, .is_lasting = true});
}

static int by_gravity(const void *left, const void *right)
{
    return (int)((const struct alert *)left)->type - (int)((const struct alert *)right)->type;
}

GArray *profile_alerts(const struct profile *profile)
{
    /* A trace can have several ends. Only the waits of one end were open together. */
    g_autoptr(GHashTable) by_end = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) ends = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < profile->unfinished_waits->len; i++) {
        const struct single_wait *wait =
            &g_array_index(profile->unfinished_waits, struct single_wait, i);
        GArray *waits = g_hash_table_lookup(by_end, GSIZE_TO_POINTER(wait->end_ns));
        if (!waits) {
            g_ptr_array_add(ends, waits = open_waits_new());
            g_hash_table_insert(by_end, GSIZE_TO_POINTER(wait->end_ns), waits);
        }
        if (waits->len < SLOT_LIMIT) /* more only in a damaged trace */
            add_unfinished(waits, wait);
    }
    GArray *alerts = alerts_new();
    for (guint i = 0; i < ends->len; i++)
        add_alerts(alerts, ends->pdata[i]);
    g_array_sort(alerts, by_gravity);
    return alerts;
}
