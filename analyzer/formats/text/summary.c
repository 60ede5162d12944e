/* The parts of a text report that come from its summary. */
#include <inttypes.h>

#include "analyzer/findings/alerts.h"
#include "analyzer/formats/text/text.h"

#define LOCK_INDENT 2
#define MOST_ENTRIES 3
#define LEAST_ENTRY_PERCENT 5
#define LEAST_SHARE_INVERSE 2000 /* anything less would read 0.0% */
#define MOST_HOLDER_FRAMES 8
#define MOST_QUERY_LETTERS 150
#define MOST_UNFINISHED 5
#define NOTABLE_UNFINISHED_NS (100 * NS_PER_MS)
#define MOST_CACHE_LINES 3
#define MOST_LOCKS_IN_LINE 4
#define LEAST_NEIGHBOUR_PERCENT 1

/* A field with a percentage before its text. */
static void write_share(struct layout *layout, int indent, const char *label, uint64_t part,
                        uint64_t whole, const char *text)
{
    struct words start = words_printf("%*s%-*s%6s  ", indent, "", layout->label_width, label,
                                      share_format(part, whole, 1).text);
    layout_wrap(layout, STYLE_PLAIN, text_width(start.text), start.text, "%s", text);
}

static void append_share(GString *list, uint64_t part, uint64_t whole, const char *what)
{
    if (part > whole / LEAST_SHARE_INVERSE)
        g_string_append_printf(list, "%s%s %s", list->len ? ", " : "",
                               share_format(part, whole, 1).text, what);
}

static void write_activity(struct layout *layout, const struct profile *profile)
{
    const struct overview *overview = &profile->overview;
    uint64_t active_ns = overview_active_ns(overview);
    if (!active_ns)
        return;
    g_autoptr(GString) shares = g_string_new(NULL);
    /* The classes of wait come first, then the CPU, and "other" last. */
    for (size_t i = 1; i <= ACTIVITY_CLASSES; i++) {
        enum activity_class class = i < ACTIVITY_OTHER    ? i
                                    : i == ACTIVITY_OTHER ? ACTIVITY_CPU
                                                          : i - 1;
        append_share(shares, overview->activity_ns[class], active_ns,
                     activity_classes[class].words);
    }
    layout_field(layout, 0, "Active time", "%s: %s", duration_format(active_ns).text, shares->str);
    if (profile_acquits_locks(profile))
        layout_field(layout, 0, "",
                     "This is not a spinlock or LWLock problem: they took %s of the active time.",
                     share_format(overview_locked_ns(overview), active_ns, 1).text);
}

static void write_states(struct layout *layout, int indent, const struct lock_summary *lock)
{
    const struct row *all = &lock->all;
    g_autoptr(GString) shares = g_string_new(NULL);
    append_share(shares, lock->held_ns, all->wait_ns, "behind a holder");
    append_share(shares, all->woken_ns, all->wait_ns, "woken but without a CPU");
    append_share(shares, summary_unknown_ns(lock), all->wait_ns, "holder unknown");
    if (shares->len)
        layout_field(layout, indent, "Spent", "%s", shares->str);
    if (all->beaten && indent)
        layout_field(layout, indent, "Beaten", "%s in %s: woken, only to find the lock taken again",
                     count_of(all->beaten, "time", "times").text,
                     count_of(all->lengths.count, "wait", "waits").text);
}

static void append_process(GString *text, uint64_t pid, const struct call_stack *stack)
{
    g_string_append_printf(text, "pid %" PRIu64, pid);
    if (stack_site(stack))
        g_string_append_printf(text, " in %s", stack_site(stack));
}

static char *lock_text(const struct context *context)
{
    const char *lock = context->lock ?: UNKNOWN_NAME;
    if (!context->target.instance.name)
        return g_strdup(lock);
    g_autofree char *instance = instance_text(context->target.instance);
    return g_strdup_printf("%s (%s)", lock, instance);
}

static void write_wait(struct layout *layout, const char *label, const struct single_wait *wait)
{
    const struct context *context = &wait->context;
    g_autofree char *lock = lock_text(context);
    g_autoptr(GString) who = g_string_new(NULL);
    append_process(who, context->pid, context->stack);
    if (context->holder_pid)
        append_process(g_string_append(who, ", behind "), context->holder_pid,
                       context->holder_stack);
    layout_field(layout, 0, label, "%s for %s, by %s", duration_format(wait->wait_ns).text, lock,
                 who->str);
}

void text_write_shares(struct layout *layout, const struct profile *profile,
                       const struct summary *summary)
{
    write_states(layout, 0, &summary->total);
    if (profile->longest_wait.context.pid)
        write_wait(layout, "Longest", &profile->longest_wait);
    write_activity(layout, profile);
}

/* A busy server always has unfinished waits, so only the long ones get a line each. */
void text_write_unfinished(struct layout *layout, const struct profile *profile)
{
    const GArray *waits = profile->unfinished_waits;
    if (!waits->len)
        return;
    /* The list of waits below says all that ALERT_BLOCKED would. */
    g_autoptr(GArray) alerts = profile_alerts(profile);
    for (guint i = 0; i < MIN(alerts->len, MOST_UNFINISHED); i++) {
        const struct alert *alert = &g_array_index(alerts, struct alert, i);
        if (alert->type != ALERT_BLOCKED)
            layout_field(layout, 0, alert->label, "%s", alert->text);
    }
    const struct single_wait *oldest = (const struct single_wait *)waits->data;
    layout_field(layout, 0, "Unfinished", "%s still open when the recording ended, for up to %s",
                 count_of(waits->len, "wait was", "waits were").text,
                 duration_format(oldest->wait_ns).text);
    for (guint i = 0; i < waits->len && oldest[i].wait_ns >= NOTABLE_UNFINISHED_NS; i++) {
        if (i == MOST_UNFINISHED) {
            layout_field(layout, 0, "", "For the rest, add --by outcome,lock,pid,holder.");
            break;
        }
        write_wait(layout, "", &oldest[i]);
    }
}

void text_write_cache_lines(struct layout *layout, const struct summary *summary)
{
    uint64_t all_ns = summary->total.all.wait_ns;
    for (guint i = 0; i < MIN(summary->cache_lines->len, MOST_CACHE_LINES); i++) {
        const GPtrArray *rows = summary->cache_lines->pdata[i];
        if (((const struct row *)rows->pdata[1])->wait_ns < all_ns / 100 * LEAST_NEIGHBOUR_PERCENT)
            break;
        fprintf(layout->out,
                "\nThese %u contended locks share a cache line, so each slows the others:\n",
                rows->len);
        for (guint place = 0; place < MIN(rows->len, MOST_LOCKS_IN_LINE); place++) {
            const struct row *row = rows->pdata[place];
            g_autofree char *lock = lock_text(&row->context);
            write_share(layout, 0, "", row->wait_ns, all_ns, lock);
        }
    }
}

static char *abridged(const char *query)
{
    if (g_utf8_strlen(query, -1) <= MOST_QUERY_LETTERS)
        return g_strdup(query);
    g_autofree char *start = g_utf8_substring(query, 0, MOST_QUERY_LETTERS);
    return g_strconcat(start, "...", NULL);
}

static char *describe_instance(const struct context *context)
{
    return instance_text(context->target.instance);
}

static char *describe_object(const struct context *context)
{
    const struct target *target = &context->target;
    GString *text = g_string_new(target->object);
    if (target->relation)
        g_string_append_printf(text, "%s%s", text->len ? " " : "", target->relation);
    if (target->database)
        g_string_append_printf(text, " in database %s", target->database);
    return g_string_free(text, FALSE);
}

static char *describe_query(const struct context *context)
{
    g_autofree char *text = abridged(context->query ?: UNKNOWN_NAME);
    return context->query_id ? g_strdup_printf("%s (id %" PRId64 ")", text, context->query_id)
                             : g_strdup(text);
}

static char *describe_sites(const struct context *context)
{
    return g_strdup_printf("%-30s behind %s", stack_site(context->stack) ?: UNKNOWN_NAME,
                           stack_site(context->holder_stack) ?: UNKNOWN_NAME);
}

static char *describe_holder_stack(const struct context *context)
{
    const struct call_stack *stack = context->holder_stack;
    GString *text = g_string_new(stack->frames[0]);
    for (size_t i = 1; i < stack->depth && i <= MOST_HOLDER_FRAMES; i++)
        g_string_append_printf(text, CALLED_BY "%s",
                               i < MOST_HOLDER_FRAMES ? stack->frames[i] : "...");
    return g_string_free(text, FALSE);
}

static char *describe_holder_query(const struct context *context)
{
    return abridged(context->holder_query);
}

static const struct section {
    const char *label;
    char *(*describe)(const struct context *context);
    guint most_entries;
} sections[ASPECTS] = {
    [ASPECT_INSTANCES] = {"", describe_instance, MOST_ENTRIES},
    [ASPECT_OBJECTS] = {"Objects", describe_object, MOST_ENTRIES},
    [ASPECT_QUERIES] = {"Queries", describe_query, MOST_ENTRIES},
    [ASPECT_HOLDERS] = {"Sites", describe_sites, 2 * MOST_ENTRIES},
    [ASPECT_HOLDER_STACKS] = {"Holder at", describe_holder_stack, 1},
    [ASPECT_HOLDER_QUERIES] = {"Holder ran", describe_holder_query, 1},
};

static void write_section(struct layout *layout, const struct lock_summary *lock,
                          enum aspect aspect)
{
    const struct section *section = &sections[aspect];
    const GPtrArray *rows = lock->rows[aspect];
    uint64_t all_ns = lock->all.wait_ns, least_ns = all_ns / 100 * LEAST_ENTRY_PERCENT, rest_ns = 0;
    guint shown = 0;
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        bool is_minor = shown == section->most_entries || (shown && row->wait_ns < least_ns);
        if (is_minor || (aspect == ASPECT_INSTANCES && rows->len > 1 && row_is_of_others(row))) {
            rest_ns += row->wait_ns;
            continue;
        }
        g_autofree char *text = section->describe(&row->context);
        write_share(layout, LOCK_INDENT, shown++ ? "" : section->label, row->wait_ns, all_ns, text);
    }
    if (rest_ns > least_ns && section->most_entries > 1)
        write_share(layout, LOCK_INDENT, "", rest_ns, all_ns,
                    words_printf("(%s more)", count_format(rows->len - shown).text).text);
}

static void write_spread(struct layout *layout, const struct lock_summary *lock)
{
    static const char *const verdicts[] = {
        [SPREAD_UNKNOWN] = "",
        [SPREAD_ONE_HOT] = ": one is hot",
        [SPREAD_SOME_HOT] = ": some are hotter than the rest",
        [SPREAD_EVEN] = ": none stands out",
    };
    const GPtrArray *rows = lock->rows[ASPECT_INSTANCES];
    bool has_more = false;
    for (guint i = 0; i < rows->len; i++)
        has_more |= row_is_of_others(rows->pdata[i]);
    if (lock->partitions)
        layout_field(layout, LOCK_INDENT, "Instances", "%u of %" PRIu64 " partitions had waits%s",
                     rows->len, lock->partitions, verdicts[lock->spread]);
    else if (rows->len)
        layout_field(layout, LOCK_INDENT, "Instances", "%s%s had waits%s",
                     has_more ? "at least " : "", count_format(rows->len).text,
                     rows->len > 1 ? verdicts[lock->spread] : "");
}

static void write_acquisitions(struct layout *layout, const struct lock_summary *lock)
{
    const struct exact_totals *exact = &lock->exact;
    if (!lock->requests)
        return;
    layout_field(layout, LOCK_INDENT, "Taken", "%s%s%s; %s of requests had to wait",
                 count_of(exact->acquisitions, "time", "times").text,
                 exact->hold_ns ? ", on average for " : "",
                 exact->hold_ns ? duration_format(exact->hold_ns).text : "",
                 contention_format(summary_contended(lock), lock->requests).text);
}

void text_write_lock(struct layout *layout, const struct lock_summary *lock, bool in_full)
{
    if (in_full || lock->requests)
        fputc('\n', layout->out);
    write_acquisitions(layout, lock);
    if (!in_full)
        return;
    write_states(layout, LOCK_INDENT, lock);
    write_spread(layout, lock);
    for (enum aspect aspect = 0; aspect < ASPECTS; aspect++)
        write_section(layout, lock, aspect);
}
