#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/formats/json.h"
#include "cli/cli.h"
#include "common/output/layout.h"
#include "common/output/output.h"
#include "common/units.h"
#include "tracer/server/control.h"
#include "tracer/server/integrity.h"
#include "tracer/snapshot/totals.h"

#define LABEL_WIDTH 11
#define HOOKS_PER_LINE 4
#define LOCKS_SHOWN 5

/* A setting that is in force, or a past change. */
struct choice {
    const char *time; /* of a change */
    bool is_reset;    /* then the rest does not count */
    enum strategy_family family;
    const char *lock; /* NULL for all of the family */
    enum strategy strategy;
    uint64_t duration_ns; /* 0 if it has no deadline */
};

/* One of the segment's texts, printable; NULL if it is empty. */
#define TEXT_OF(live, field) intern_and_free(LIVE_TEXT(live, field))

static const char *intern_and_free(char *text)
{
    g_autofree char *own = text;
    return own ? name_intern(own) : NULL;
}

static int by_falling_time(const void *left, const void *right)
{
    return compare_numbers(((const struct exact_totals *)right)->wait_ns,
                           ((const struct exact_totals *)left)->wait_ns);
}

/* By falling time. */
static GArray *read_locks(const struct live *live)
{
    struct wait_totals totals[NAME_LIMIT];
    live_totals(live, totals);
    GArray *locks = g_array_new(FALSE, FALSE, sizeof(struct exact_totals));
    for (uint32_t id = 0; id < NAME_LIMIT; id++) {
        if (!totals[id].waits)
            continue;
        struct exact_totals lock = {intern_and_free(live_lock_name(live, id)),
                                    wait_kinds[lock_kind_of(live->segment, id)].key,
                                    .waits = totals[id].waits, totals[id].wait_ns};
        g_array_append_val(locks, lock);
    }
    g_array_sort(locks, by_falling_time);
    return locks;
}

static GPtrArray *read_hooks(const struct live *live)
{
    g_autofree char *names = LIVE_TEXT(live, hooks);
    g_auto(GStrv) each = g_strsplit(names, " ", -1);
    GPtrArray *hooks = g_ptr_array_new();
    for (char **name = each; *name; name++)
        if (**name)
            g_ptr_array_add(hooks, (void *)name_intern(*name));
    return hooks;
}

static void add_choice(GArray *choices, const struct live *live, uint32_t lock,
                       struct choice choice)
{
    choice.lock = intern_and_free(live_name(&live->segment->locks, lock, NULL));
    g_array_append_val(choices, choice);
}

static void add_setting(GArray *choices, const struct live *live, enum strategy_family family,
                        uint32_t lock)
{
    const struct settings *settings = &live->segment->settings;
    uint64_t now = now_ns();
    struct setting setting =
        setting_read(lock ? &settings->by_lock[lock] : &settings->by_family[family], family, now);
    if (setting.timed != NO_STRATEGY)
        add_choice(choices, live, lock,
                   (struct choice){.family = family,
                                   .strategy = setting.timed,
                                   .duration_ns = setting.until_ns - now});
    if (setting.lasting != NO_STRATEGY && (lock || setting.timed != NO_STRATEGY))
        add_choice(choices, live, lock,
                   (struct choice){.family = family, .strategy = setting.lasting});
}

/* Only those with a deadline or for one lock: the others are plain from the strategies in force. */
static GArray *read_settings(const struct live *live)
{
    GArray *choices = g_array_new(FALSE, FALSE, sizeof(struct choice));
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        add_setting(choices, live, family, 0);
    for (uint32_t lock = 1, count = live_lock_count(live); lock < count; lock++)
        if (lock_family_of(live->segment, lock) != NO_FAMILY)
            add_setting(choices, live, lock_family_of(live->segment, lock), lock);
    return choices;
}

static GArray *read_changes(const struct live *live)
{
    struct change changes[CHANGE_LIMIT];
    GArray *choices = g_array_new(FALSE, FALSE, sizeof(struct choice));
    for (size_t i = 0, count = control_changes(live, changes); i < count; i++) {
        const struct change *change = &changes[i];
        g_autoptr(GDateTime) time =
            g_date_time_new_from_unix_local((gint64)(change->unix_time_ns / NS_PER_S));
        const char *when = time ? intern_and_free(g_date_time_format(time, "%F %T %z")) : NULL;
        add_choice(choices, live, change->lock,
                   (struct choice){when, change->is_reset, change->family, NULL, change->strategy,
                                   change->duration_ns});
    }
    return choices;
}

struct processes {
    unsigned active, waiting, uncovered;
    uint64_t untracked;
};

static struct processes count_processes(const struct live *live)
{
    g_autoptr(GArray) uncovered = live_uncovered(live);
    struct processes processes = {.uncovered = uncovered->len,
                                  .untracked = PEEK(live->segment->untracked_processes)};
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        struct current_wait wait;
        processes.active += PEEK(live->segment->owners[index]) != 0;
        processes.waiting += live_current_wait(live, index, &wait) && wait.state == WAIT_OPEN;
    }
    return processes;
}

static json_t *choices_json(const struct live *live, bool are_changes)
{
    g_autoptr(GArray) choices = are_changes ? read_changes(live) : read_settings(live);
    json_t *list = json_array();
    for (guint i = 0; i < choices->len; i++) {
        const struct choice *choice = &g_array_index(choices, struct choice, i);
        json_t *item =
            choice->is_reset
                ? json_pack("{sb}", "reset", true)
                : json_pack("{ss ss? ss so}", "kind", strategy_families[choice->family].key, "lock",
                            choice->lock, "strategy", strategies[choice->strategy].name,
                            "duration_ns", number_or_null(choice->duration_ns));
        if (are_changes)
            json_object_set_new(item, "time", json_pack("s?", choice->time));
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *details_json(const struct live *live)
{
    struct processes processes = count_processes(live);
    g_autoptr(GPtrArray) hooks = read_hooks(live);
    g_autoptr(GArray) waited = read_locks(live);
    json_t *locks = json_array();
    for (guint i = 0; i < waited->len; i++) {
        const struct exact_totals *lock = &g_array_index(waited, struct exact_totals, i);
        json_array_append_new(locks, json_pack("{ss? ss sI sI}", "lock", lock->lock, "kind",
                                               lock->kind, "waits", (json_int_t)lock->waits,
                                               "wait_ns", (json_int_t)lock->wait_ns));
    }
    json_t *details = json_pack(
        "{sb so so ss? si so so si}", "comparing", live_is_claimed(live, JOB_COMPARE), "settings",
        choices_json(live, false), "changes", choices_json(live, true), "hint_refusal",
        TEXT_OF(live, own_attempt_refusal), "uncovered_processes", processes.uncovered,
        "blind_spots", blind_spots_json(live_blind_spots(live)), "caveats",
        caveats_json(cli_caveats(live)), "waiting_processes", processes.waiting);
    json_object_update_new(
        details,
        json_pack("{ss? ss? ss? sb so si sI so}", "notice", TEXT_OF(live, notice), "server_version",
                  TEXT_OF(live, server_version), "library_version", TEXT_OF(live, library_version),
                  "recording", live_is_claimed(live, JOB_RECORD), "hooks",
                  strings_json(hooks->pdata, hooks->len), "processes", processes.active,
                  "untracked_processes", (json_int_t)processes.untracked, "locks", locks));
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        json_object_set_new(details, strategy_families[family].option,
                            json_string(strategies[control_in_force(live, family, 0)].name));
    return details;
}

/* If the library is not active, there is a reason instead of `live`. */
static void print_json(const struct live *live, pid_t pid, const char *reason)
{
    json_auto_t *all = json_pack("{sb ss? si ss ss}", "active", live != NULL, "reason", reason,
                                 "pid", pid, "spin", "stock", "lwlock", "stock");
    if (live)
        json_object_update_new(all, details_json(live));
    json_dumpf(all, stdout, JSON_INDENT(2));
    putchar('\n');
}

static void print_choices(const struct live *live, bool are_changes)
{
    g_autoptr(GArray) choices = are_changes ? read_changes(live) : read_settings(live);
    for (guint i = 0; i < choices->len; i++) {
        const struct choice *choice = &g_array_index(choices, struct choice, i);
        printf("%-*s", LABEL_WIDTH, i ? "" : are_changes ? "Changes" : "Settings");
        if (are_changes)
            printf("%s  ", choice->time ?: "unknown");
        if (choice->is_reset) {
            puts("every lock reset to stock");
            continue;
        }
        if (choice->lock)
            printf("%s: ", choice->lock);
        else
            printf("all %ss: ", strategy_families[choice->family].key);
        fputs(strategies[choice->strategy].name, stdout);
        if (choice->duration_ns)
            printf(" for %s%s", are_changes ? "" : "another ",
                   duration_format(choice->duration_ns).text);
        putchar('\n');
    }
}

static void print_text(const struct live *live)
{
    struct processes processes = count_processes(live);
    g_autoptr(GPtrArray) hooks = read_hooks(live);
    g_autoptr(GArray) waited = read_locks(live);
    struct layout layout = {.out = stdout, .width = DEFAULT_WIDTH, .label_width = LABEL_WIDTH};
    printf("Server     PostgreSQL %s, pid %d\n", TEXT_OF(live, server_version) ?: "unknown",
           live->server.pid);
    printf("Library    %s, active in %u processes", TEXT_OF(live, library_version) ?: "unknown",
           processes.active);
    if (processes.uncovered)
        printf(", and not in %u", processes.uncovered);
    if (processes.untracked)
        printf("; since the start, %" PRIu64 " found no slot", processes.untracked);
    printf("\nHooks     ");
    for (guint i = 0; i < hooks->len; i++)
        printf("%s %s", i && i % HOOKS_PER_LINE == 0 ? "\n          " : "",
               (char *)hooks->pdata[i]);
    putchar('\n');
    g_auto(GStrv) caveats = cli_caveats(live);
    for (char **caveat = caveats; *caveat; caveat++)
        layout_field(&layout, 0, "Unseen", "%s", *caveat);

    printf("Spinlocks  %s\n", strategies[control_in_force(live, FAMILY_SPINLOCK, 0)].name);
    printf("LWLocks    %s\n", strategies[control_in_force(live, FAMILY_LWLOCK, 0)].name);
    if (live_is_claimed(live, JOB_COMPARE))
        puts("           `pg_lockscope compare` is switching these");
    print_choices(live, false);
    print_choices(live, true);
    const char *refusal = TEXT_OF(live, own_attempt_refusal);
    if (refusal)
        layout_field(&layout, 0, "Refused", "LWLock hint and ttas-hint: %s", refusal);
    printf("Recording  %s\n", live_is_claimed(live, JOB_RECORD) ? "yes" : "no");
    layout_field(&layout, 0, "Notice", "%s", TEXT_OF(live, notice) ?: "");

    if (processes.waiting)
        printf("Waiting    %u now; `pg_lockscope top` shows for what\n", processes.waiting);
    if (waited->len)
        puts("\nMost time lost since the library was loaded");
    else if (!processes.waiting && !*caveats)
        puts("\nNo process has waited since the library was loaded.");
    for (guint i = 0; i < MIN(waited->len, LOCKS_SHOWN); i++) {
        const struct exact_totals *lock = &g_array_index(waited, struct exact_totals, i);
        printf("%10s in %10" PRIu64 " waits  %s\n", duration_format(lock->wait_ns).text,
               lock->waits, lock->lock ?: "unknown");
    }
}

int verb_status(int argc, char **argv, GError **error)
{
    struct server_choice choice = {0};
    char *format = NULL;
    const struct usage usage = {
        .summary =
            "Shows what is hooked in a running server and what is in force, or why nothing is.",
        .examples = "  pg_lockscope status --cluster 15/main\n"
                    "  pg_lockscope status -D /srv/data --format json\n",
        .options = (GOptionEntry[]){{"format", 0, 0, G_OPTION_ARG_FILENAME, &format,
                                     "One of text, json", "FORMAT"},
                                    {0}},
        .server = &choice,
    };
    if (!cli_parse(&usage, argc, argv, error))
        return EXIT_FAILURE;
    int as_json = output_choose_format(text_or_json, format, NULL, error);
    struct server server;
    struct live live;
    if (as_json < 0 || !server_find(&choice, &server, error) || !live_open(&live, &server, error) ||
        !integrity_check(&live, error))
        return EXIT_FAILURE;

    if (!live_require_active(&live, error)) {
        const char *message = (*error)->message;
        if (as_json)
            print_json(NULL, server.pid,
                       intern_and_free(g_strndup(message, strcspn(message, "\n"))));
        return EXIT_FAILURE;
    }
    if (as_json)
        print_json(&live, server.pid, NULL);
    else
        print_text(&live);
    return EXIT_SUCCESS;
}
