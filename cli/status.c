#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/formats/json.h"
#include "cli/cli.h"
#include "common/output/layout.h"
#include "common/output/output.h"
#include "common/units.h"
#include "tracer/server/control.h"
#include "tracer/snapshot/totals.h"
#include "tracer/server/integrity.h"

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

struct waited_lock {
    const char *lock, *kind;
    uint64_t waits, wait_ns;
};

/* All that `status` shows of an active library. Texts are interned, and NULL if there is none. */
struct status {
    const char *server_version, *library_version, *notice, *hint_refusal;
    enum strategy strategies[FAMILY_COUNT];
    bool is_comparing, is_recording;
    unsigned processes, waiting_processes, uncovered_processes;
    uint64_t untracked_processes;
    struct overview unseen; /* only what the caveats need */
    GPtrArray *hooks;
    GArray *settings, *changes; /* of struct choice */
    GArray *locks;              /* of struct waited_lock, by falling time */
};

static const char *intern_and_free(char *text)
{
    g_autofree char *own = text;
    return own ? name_intern(own) : NULL;
}

static int by_falling_time(const void *left, const void *right)
{
    uint64_t left_ns = ((const struct waited_lock *)left)->wait_ns;
    uint64_t right_ns = ((const struct waited_lock *)right)->wait_ns;
    return (left_ns < right_ns) - (left_ns > right_ns);
}

static GArray *read_locks(const struct live *live)
{
    struct wait_totals totals[NAME_LIMIT];
    live_totals(live, totals);
    GArray *locks = g_array_new(FALSE, FALSE, sizeof(struct waited_lock));
    for (uint32_t id = 0; id < NAME_LIMIT; id++) {
        if (!totals[id].waits)
            continue;
        struct waited_lock lock = {intern_and_free(live_lock_name(live, id)),
                                   wait_kinds[lock_kind_of(live->segment, id)].key,
                                   totals[id].waits, totals[id].wait_ns};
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

static void status_read(struct status *status, const struct live *live)
{
    g_autoptr(GArray) uncovered = live_uncovered(live);
    *status = (struct status){
        .server_version = intern_and_free(LIVE_TEXT(live, server_version)),
        .library_version = intern_and_free(LIVE_TEXT(live, library_version)),
        .notice = intern_and_free(LIVE_TEXT(live, notice)),
        .hint_refusal = intern_and_free(LIVE_TEXT(live, own_attempt_refusal)),
        .is_comparing = live_is_claimed(live, JOB_COMPARE),
        .is_recording = live_is_claimed(live, JOB_RECORD),
        .uncovered_processes = uncovered->len,
        .untracked_processes = PEEK(live->segment->untracked_processes),
        .unseen = {.complete = true,
                   .untracked_processes = live_unseen_processes(live),
                   .blind_spots = live_blind_spots(live)},
        .hooks = read_hooks(live),
        .settings = read_settings(live),
        .changes = read_changes(live),
        .locks = read_locks(live),
    };
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        status->strategies[family] = control_in_force(live, family, 0);
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        struct current_wait wait;
        status->processes += PEEK(live->segment->owners[index]) != 0;
        status->waiting_processes +=
            live_current_wait(live, index, &wait) && wait.state == WAIT_OPEN;
    }
}

static void status_clear(struct status *status)
{
    g_ptr_array_unref(status->hooks);
    g_array_unref(status->settings);
    g_array_unref(status->changes);
    g_array_unref(status->locks);
}

static json_t *choices_json(const GArray *choices, bool are_changes)
{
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

static json_t *details_json(const struct status *status)
{
    json_t *locks = json_array();
    for (guint i = 0; i < status->locks->len; i++) {
        const struct waited_lock *lock = &g_array_index(status->locks, struct waited_lock, i);
        json_array_append_new(locks, json_pack("{ss? ss sI sI}", "lock", lock->lock, "kind",
                                               lock->kind, "waits", (json_int_t)lock->waits,
                                               "wait_ns", (json_int_t)lock->wait_ns));
    }
    json_t *details = json_pack(
        "{sb so so ss? si so so si}", "comparing", status->is_comparing, "settings",
        choices_json(status->settings, false), "changes", choices_json(status->changes, true),
        "hint_refusal", status->hint_refusal, "uncovered_processes", status->uncovered_processes,
        "blind_spots", blind_spots_json(status->unseen.blind_spots), "caveats",
        caveats_json(overview_caveats(&status->unseen)), "waiting_processes",
        status->waiting_processes);
    json_object_update_new(
        details, json_pack("{ss? ss? ss? sb so si sI so}", "notice", status->notice,
                           "server_version", status->server_version, "library_version",
                           status->library_version, "recording", status->is_recording, "hooks",
                           strings_json(status->hooks->pdata, status->hooks->len), "processes",
                           status->processes, "untracked_processes",
                           (json_int_t)status->untracked_processes, "locks", locks));
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        json_object_set_new(details, strategy_families[family].option,
                            json_string(strategies[status->strategies[family]].name));
    return details;
}

/* If the library is not active, there is a reason instead of a status. */
static void print_json(const struct status *status, pid_t pid, const char *reason)
{
    json_auto_t *all = json_pack("{sb ss? si ss ss}", "active", status != NULL, "reason", reason,
                                 "pid", pid, "spin", "stock", "lwlock", "stock");
    if (status)
        json_object_update_new(all, details_json(status));
    json_dumpf(all, stdout, JSON_INDENT(2));
    putchar('\n');
}

static void print_choices(const GArray *choices, bool are_changes)
{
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

static void print_text(const struct status *status, pid_t pid)
{
    struct layout layout = {.out = stdout, .width = DEFAULT_WIDTH, .label_width = LABEL_WIDTH};
    printf("Server     PostgreSQL %s, pid %d\n", status->server_version ?: "unknown", pid);
    printf("Library    %s, active in %u processes", status->library_version ?: "unknown",
           status->processes);
    if (status->uncovered_processes)
        printf(", and not in %u", status->uncovered_processes);
    if (status->untracked_processes)
        printf("; since the start, %" PRIu64 " found no slot", status->untracked_processes);
    printf("\nHooks     ");
    for (guint i = 0; i < status->hooks->len; i++)
        printf("%s %s", i && i % HOOKS_PER_LINE == 0 ? "\n          " : "",
               (char *)status->hooks->pdata[i]);
    putchar('\n');
    g_auto(GStrv) caveats = overview_caveats(&status->unseen);
    for (char **caveat = caveats; *caveat; caveat++)
        layout_field(&layout, 0, "Unseen", "%s", *caveat);

    printf("Spinlocks  %s\n", strategies[status->strategies[FAMILY_SPINLOCK]].name);
    printf("LWLocks    %s\n", strategies[status->strategies[FAMILY_LWLOCK]].name);
    if (status->is_comparing)
        puts("           `pg_lockscope compare` is switching these");
    print_choices(status->settings, false);
    print_choices(status->changes, true);
    if (status->hint_refusal)
        layout_field(&layout, 0, "Refused", "LWLock hint and ttas-hint: %s", status->hint_refusal);
    printf("Recording  %s\n", status->is_recording ? "yes" : "no");
    layout_field(&layout, 0, "Notice", "%s", status->notice ?: "");

    if (status->waiting_processes)
        printf("Waiting    %u now; `pg_lockscope top` shows for what\n", status->waiting_processes);
    if (status->locks->len)
        puts("\nMost time lost since the library was loaded");
    else if (!status->waiting_processes && !*caveats)
        puts("\nNo process has waited since the library was loaded.");
    for (guint i = 0; i < MIN(status->locks->len, LOCKS_SHOWN); i++) {
        const struct waited_lock *lock = &g_array_index(status->locks, struct waited_lock, i);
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
    struct status status;
    status_read(&status, &live);
    if (as_json)
        print_json(&status, server.pid, NULL);
    else
        print_text(&status, server.pid);
    status_clear(&status);
    return EXIT_SUCCESS;
}
