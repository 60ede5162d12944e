#include "cli/top/views.h"

#include <inttypes.h>
#include <string.h>

#include "common/output/table.h"
#include "common/units.h"

#define LEAST_ROW_PERCENT 1
#define MOST_HOLDERS 10
#define MOST_QUEUES 3
#define MOST_PIDS 20
#define SHARE_WIDTH 6

/* How many waits and locks the printed view shows in detail. */
#define MOST_PRINTED_WAITS 5
#define MOST_PRINTED_LOCKS 3
#define LEAST_PRINTED_PERCENT 10

#define FACT(layout, label, ...) layout_field(layout, 0, label, __VA_ARGS__)
#define NOTE(layout, ...) layout_wrap(layout, STYLE_PLAIN, 2, "", __VA_ARGS__)
#define TITLE(layout, ...)                                                                         \
    (layout_line(layout, STYLE_PLAIN, ""), layout_wrap(layout, STYLE_TITLE, 0, "", __VA_ARGS__))

static void view_activity(struct layout *layout, const struct overview *overview)
{
    uint64_t active_ns = overview_active_ns(overview);
    g_autoptr(GString) shares = g_string_new(NULL);
    for (size_t i = 0; i < ACTIVITY_CLASSES; i++)
        g_string_append_printf(shares, "%s%s %s", i ? ", " : "", activity_classes[i].label,
                               share_format(overview->activity_ns[i], active_ns, 0).text);
    FACT(layout, "Activity", "%s", active_ns ? shares->str : "none");
}

void view_server(struct layout *layout, const struct snapshot *snapshot)
{
    const struct overview *overview = &snapshot->overview;
    g_autoptr(GDateTime) time =
        g_date_time_new_from_unix_local((gint64)(overview->unix_time_ns / NS_PER_S));
    g_autofree char *when = g_date_time_format(time, layout->out ? "%F %T %Z" : "%T");
    struct words own = words_printf(
        ", %s another strategy", count_of(snapshot->own_strategies, "lock has", "locks have").text);
    FACT(layout, "Server", "PostgreSQL %s, pid %d; LWLocks %s, spinlocks %s%s",
         or_unknown(name_first_word(overview->server_version)), snapshot->pid,
         snapshot->strategies[FAMILY_LWLOCK], snapshot->strategies[FAMILY_SPINLOCK],
         snapshot->own_strategies ? own.text : "");
    bool has_activity = !(overview->blind_spots & BLIND_UNKNOWN_VERSION);
    struct words active =
        words_printf(", with %.1f processes active",
                     (double)overview_active_ns(overview) / (double)overview->duration_ns);
    FACT(layout, "Interval", "%s to %s%s%s", duration_format(overview->duration_ns).text, when,
         has_activity ? active.text : "", snapshot->is_recording ? "; being recorded" : "");
    if (has_activity)
        view_activity(layout, overview);
    g_auto(GStrv) caveats = overview_caveats(overview);
    for (char **caveat = caveats; *caveat; caveat++)
        layout_wrap(layout, STYLE_WARNING, LABEL_WIDTH, "Note", "%s", *caveat);
}

const char *view_calm(const struct snapshot *snapshot, const char *calm)
{
    return overview_misses_waits(&snapshot->overview)
               ? "No wait was seen, but not all can be: see the note above."
               : calm;
}

void view_alerts(struct layout *layout, const struct snapshot *snapshot)
{
    for (guint i = 0; i < snapshot->alerts->len; i++) {
        const struct alert *alert = &g_array_index(snapshot->alerts, struct alert, i);
        layout_wrap(layout, alert->type <= ALERT_SPINLOCK ? STYLE_ALARM : STYLE_WARNING,
                    LABEL_WIDTH, alert->label, "%s", alert->text);
    }
}

static void add_cell(struct table *table, const char *text)
{
    table_add(table, text && *text ? text : "-");
}

static uint64_t per_second(const struct snapshot *snapshot, uint64_t amount)
{
    double rate = (double)amount * NS_PER_S / (double)snapshot->overview.duration_ns;
    return (uint64_t)MIN(rate + 0.5, 0x1p63);
}

/* Here and below, least widths keep the columns from moving at each refresh. */
static void add_lock_table(struct layout *layout, const struct snapshot *snapshot,
                           const struct lock_row *rows, guint count)
{
    static const struct column columns[] = {
        {"LOCK", false, 18, 0},  {"KIND", false, 0, 7},     {"LOST/S", true, 7, 0},
        {"SHARE", true, 6, 6},   {"NOW", true, 0, 2},       {"WAITS/S", true, 0, 1},
        {"TAKEN/S", true, 9, 5}, {"CONTENDED", true, 0, 3}, {"MEAN HOLD", true, 0, 4},
    };
    struct table table = {.layout = layout};
    table_add_columns(&table, columns, G_N_ELEMENTS(columns));
    for (const struct lock_row *row = rows; row < rows + count; row++) {
        struct wait_totals totals = row->totals;
        uint64_t taken = totals.acquisitions, hold_ns = wait_totals_mean_hold_ns(totals);
        add_cell(&table, or_unknown(row->context.lock));
        add_cell(&table, row->context.kind);
        add_cell(&table,
                 totals.wait_ns ? duration_format(per_second(snapshot, totals.wait_ns)).text : "");
        add_cell(&table,
                 totals.wait_ns ? share_format(totals.wait_ns, snapshot->wait_ns, 1).text : "");
        add_cell(&table, count_format(row->waiting).text);
        add_cell(&table, count_format(per_second(snapshot, totals.waits)).text);
        add_cell(&table, taken ? count_format(per_second(snapshot, taken)).text : "");
        add_cell(&table, taken ? contention_format(totals.waits + row->waiting, taken).text : "");
        add_cell(&table, hold_ns ? duration_format(hold_ns).text : "");
    }
    table_write(&table);
}

void view_locks(struct layout *layout, const struct snapshot *snapshot)
{
    add_lock_table(layout, snapshot, (const struct lock_row *)snapshot->locks->data,
                   snapshot->locks->len);
}

static char *holders_text(const struct open_wait *wait)
{
    const struct context *holder = open_wait_main_holder(wait);
    if (!holder)
        return g_strdup(wait->may_have_unseen_holder ? "unknown" : "-");
    guint more = wait->holders->len - 1;
    return g_strdup_printf("%" PRIu64 "%s %s", holder->pid,
                           more ? words_printf(" +%u", more).text : "",
                           or_unknown(stack_site(holder->stack)));
}

void view_waits(struct layout *layout, const struct snapshot *snapshot)
{
    static const struct column columns[] = {
        {"PID", true, 7, 0},       {"AGE", true, 7, 0},       {"WAITS FOR", false, 0, 0},
        {"MODE", false, 0, 4},     {"INSTANCE", false, 0, 1}, {"IN", false, 0, 2},
        {"HELD BY", false, 18, 0}, {"QUERY", false, 0, 3},
    };
    struct table table = {.layout = layout};
    table_add_columns(&table, columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < snapshot->waits->len; i++) {
        const struct open_wait *wait = wait_at(snapshot->waits, i);
        g_autofree char *target = target_text(&wait->context.target);
        add_cell(&table, words_printf("%" PRIu64, wait->context.pid).text);
        add_cell(&table, duration_format(wait->age_ns).text);
        add_cell(&table, or_unknown(wait->context.lock));
        add_cell(&table, wait->context.mode);
        add_cell(&table, target);
        add_cell(&table, stack_site(wait->context.stack));
        g_autofree char *holders = holders_text(wait);
        add_cell(&table, holders);
        add_cell(&table, wait->context.query);
    }
    table_write(&table);
}

static void add_holders(struct layout *layout, int indent, const char *label,
                        const struct open_wait *wait)
{
    for (guint i = 0; i < MIN(wait->holders->len, MOST_HOLDERS); i++) {
        const struct context *holder = holder_at(wait, i);
        g_autofree char *process = process_text(holder);
        layout_wrap(layout, STYLE_PLAIN, indent, i ? "" : label, "%s, %s, taken in %s", process,
                    holder->mode, or_unknown(stack_site(holder->stack)));
    }
    if (wait->holders->len > MOST_HOLDERS)
        layout_wrap(layout, STYLE_PLAIN, indent, "", "and %u more",
                    wait->holders->len - MOST_HOLDERS);
    if (!wait->holders->len)
        layout_wrap(layout, STYLE_PLAIN, indent, label, "%s",
                    !context_kind(&wait->context)->has_holders
                        ? "unknown: a spinlock does not record its holder"
                    : wait->may_have_unseen_holder
                        ? "unknown: not every holder can be seen on this server"
                        : "nobody seen: it is free, or passing to the next holder");
}

void view_wait(struct layout *layout, const struct open_wait *wait)
{
    const struct context *context = &wait->context;
    g_autofree char *process = process_text(context),
                    *stack = key_text(grouping_of("stack").keys[0], context);
    g_autofree char *target = target_text(&context->target);
    TITLE(layout, "%s has waited %s", process, duration_format(wait->age_ns).text);
    FACT(layout, "For", "%s, %s", or_unknown(context->lock), context->mode ?: context->kind);
    FACT(layout, "Instance", "%s", target);
    const char *database = context->target.database ?: "";
    FACT(layout, "Database", "%s%s", *database && is_only_number(database) ? "OID " : "", database);
    add_holders(layout, LABEL_WIDTH, "Held by", wait);
    if (wait->next) {
        g_autofree char *text = chain_text(wait->next);
        FACT(layout, "Chain", "%s", text);
    }
    FACT(layout, "Query", "%s", context->query ?: "");
    FACT(layout, "Stack", "%s", stack);
}

/* The oldest wait for each instance of the lock stands for its queue. */
static void add_queues(struct layout *layout, const GArray *waits, const struct context *lock)
{
    g_autoptr(GHashTable) lengths = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) oldest = g_ptr_array_new();
    for (guint i = 0; i < waits->len; i++) {
        struct open_wait *wait = wait_at(waits, i);
        void *address = GSIZE_TO_POINTER(wait->context.target.address);
        size_t length = GPOINTER_TO_SIZE(g_hash_table_lookup(lengths, address));
        if (same_lock(&wait->context, lock) &&
            g_hash_table_insert(lengths, address, GSIZE_TO_POINTER(length + 1)))
            g_ptr_array_add(oldest, wait);
    }
    TITLE(layout, "Now");
    for (guint i = 0; i < MIN(oldest->len, MOST_QUEUES); i++) {
        const struct open_wait *wait = oldest->pdata[i];
        g_autofree char *target =
            target_text(&(struct target){.instance = wait->context.target.instance});
        void *length = g_hash_table_lookup(lengths, GSIZE_TO_POINTER(wait->context.target.address));
        NOTE(layout, "%s%s%zu waiting, pid %" PRIu64 " the longest, for %s", target,
             *target ? ": " : "", GPOINTER_TO_SIZE(length), wait->context.pid,
             duration_format(wait->age_ns).text);
        add_holders(layout, 12, "    held by", wait);
    }
    if (oldest->len > MOST_QUEUES)
        NOTE(layout, "and %s",
             count_of(oldest->len - MOST_QUEUES, "more instance", "more instances").text);
    if (!oldest->len)
        NOTE(layout, "Nobody is waiting for it.");
}

static char *relation_text(const struct target *target)
{
    const char *prefix = !is_only_number(target->relation) ? "" : target->fork ? "file " : "OID ";
    return g_strconcat(prefix, target->relation, target->database ? " in database " : NULL,
                       target->database, NULL);
}

/* NULL if the row has no value for its key. */
static char *sample_text(const struct row *row, enum sample_aspect aspect)
{
    const struct key *key = row->grouping->keys[2]; /* the first after LOCK_KEYS */
    if (!key->of(&row->context).bits)
        return NULL;
    return aspect == SAMPLE_RELATIONS ? relation_text(&row->context.target)
                                      : key_text(key, &row->context);
}

static void add_share(struct layout *layout, const char *title, uint64_t part, uint64_t whole,
                      const char *text)
{
    struct words label =
        words_printf("%-*s%4s", LABEL_WIDTH, title, share_format(part, whole, 0).text);
    layout_wrap(layout, STYLE_PLAIN, LABEL_WIDTH + SHARE_WIDTH, label.text, "%s", text);
}

static void add_breakdown(struct layout *layout, const GPtrArray *rows, enum sample_aspect aspect,
                          const char *unknown)
{
    const struct sample_layout *section = &sample_layouts[aspect];
    uint64_t all_ns = rows_sum(rows).wait_ns, rest_ns = all_ns;
    guint shown = 0;
    for (; shown < MIN(rows->len, section->most_rows); shown++) {
        const struct row *row = rows->pdata[shown];
        g_autofree char *text = sample_text(row, aspect);
        if ((!text && rows->len == 1) || (shown && row->wait_ns < all_ns / 100 * LEAST_ROW_PERCENT))
            break;
        add_share(layout, shown ? "" : section->title, row->wait_ns, all_ns, text ?: unknown);
        rest_ns -= row->wait_ns;
    }
    if (shown && shown < rows->len)
        add_share(layout, "", rest_ns, all_ns, words_printf("%u more", rows->len - shown).text);
}

static void add_samples(struct layout *layout, const struct snapshot *snapshot,
                        const struct context *lock)
{
    uint64_t count = rows_sum(breakdown_rows(snapshot->samples[0], lock)).count;
    TITLE(layout, "%s: %s of its waits in the last %s", or_unknown(lock->lock),
          count_of(count, "sample", "samples").text, duration_format(snapshot->sampled_ns).text);
    if (!count)
        NOTE(layout,
             "Its waits are too brief or too rare to sample. `pg_lockscope record` sees them.");
    for (enum sample_aspect aspect = 0; count && aspect < SAMPLE_ASPECTS; aspect++) {
        bool is_in_doubt = aspect == SAMPLE_HOLDERS && overview_misses_holders(&snapshot->overview);
        add_breakdown(layout, breakdown_rows(snapshot->samples[aspect], lock), aspect,
                      is_in_doubt ? UNKNOWN_NAME : sample_layouts[aspect].unknown);
    }
}

void view_lock(struct layout *layout, const struct snapshot *snapshot, const struct context *lock)
{
    layout_line(layout, STYLE_PLAIN, "");
    add_lock_table(layout, snapshot,
                   snapshot_lock(snapshot, lock) ?: &(struct lock_row){.context = *lock}, 1);
    add_queues(layout, snapshot->waits, lock);
    add_samples(layout, snapshot, lock);
}

static bool are_alike(const struct open_wait *left, const struct open_wait *right)
{
    return left->context.target.address == right->context.target.address &&
           left->context.stack == right->context.stack &&
           left->context.query == right->context.query;
}

/* Takes a list's first wait and those like it off the list. */
static void add_alike_waits(struct layout *layout, GPtrArray *waits)
{
    const struct open_wait *first = g_ptr_array_remove_index(waits, 0);
    view_wait(layout, first);
    g_autoptr(GString) pids = g_string_new(NULL);
    guint alike = 0;
    for (guint i = 0; i < waits->len;) {
        const struct open_wait *wait = waits->pdata[i];
        if (!are_alike(wait, first)) {
            i++;
            continue;
        }
        if (++alike <= MOST_PIDS)
            g_string_append_printf(pids, "%s%" PRIu64, pids->len ? ", " : "pid ",
                                   wait->context.pid);
        g_ptr_array_remove_index(waits, i);
    }
    if (alike > MOST_PIDS)
        g_string_append_printf(pids, " and %u more", alike - MOST_PIDS);
    FACT(layout, "Likewise", "%s", pids->str);
}

static void add_printed_waits(struct layout *layout, const struct snapshot *snapshot)
{
    g_autoptr(GPtrArray) waits = g_ptr_array_new();
    for (guint i = 0; i < snapshot->waits->len; i++)
        g_ptr_array_add(waits, wait_at(snapshot->waits, i));
    TITLE(layout, "%s in progress%s%s", count_of(waits->len, "wait", "waits").text,
          overview_misses_waits(&snapshot->overview) ? " that can be seen" : "",
          waits->len > 1 ? ", oldest first" : "");
    for (int shown = 0; waits->len && shown < MOST_PRINTED_WAITS; shown++)
        add_alike_waits(layout, waits);
    if (waits->len)
        TITLE(layout, "Not shown: %s. --format json has all.",
              count_of(waits->len, "more wait", "more waits").text);
}

void view_print_text(FILE *out, const struct snapshot *snapshot)
{
    struct layout layout = {.out = out, .width = DEFAULT_WIDTH, .label_width = LABEL_WIDTH};
    view_server(&layout, snapshot);
    view_alerts(&layout, snapshot);
    layout_line(&layout, STYLE_PLAIN, "");

    const struct lock_row *rows = (const struct lock_row *)snapshot->locks->data;
    guint losing = 0;
    while (losing < snapshot->locks->len && rows[losing].totals.wait_ns)
        losing++;
    if (losing)
        add_lock_table(&layout, snapshot, rows, losing);
    else
        layout_wrap(&layout, STYLE_PLAIN, 0, "", "%s",
                    view_calm(snapshot, "No time was lost to a spinlock or an LWLock."));
    for (guint i = 0; i < MIN(losing, MOST_PRINTED_LOCKS); i++)
        if (rows[i].totals.wait_ns >= snapshot->wait_ns / 100 * LEAST_PRINTED_PERCENT)
            add_samples(&layout, snapshot, &rows[i].context);
    add_printed_waits(&layout, snapshot);
}
