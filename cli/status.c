#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/formats/json.h"
#include "cli/cli.h"
#include "common/fail.h"
#include "common/text.h"
#include "common/units.h"
#include "tracer/server/control.h"
#include "tracer/server/integrity.h"

#define LOCKS_SHOWN 5

static json_t *take_text(char *text)
{
    g_autofree char *printable = text && *text ? text_printable(text) : NULL;
    g_free(text);
    return printable ? json_string(printable) : json_null();
}

static int by_falling_time(const void *left, const void *right, void *totals)
{
    uint64_t left_ns = ((struct wait_totals *)totals)[*(const uint32_t *)left].wait_ns;
    uint64_t right_ns = ((struct wait_totals *)totals)[*(const uint32_t *)right].wait_ns;
    return (left_ns < right_ns) - (left_ns > right_ns);
}

static json_t *describe_locks(const struct live *live)
{
    struct wait_totals totals[NAME_LIMIT];
    uint32_t order[NAME_LIMIT], count = 0;
    live_totals(live, totals);
    for (uint32_t id = 0; id < NAME_LIMIT; id++)
        if (totals[id].waits)
            order[count++] = id;
    qsort_r(order, count, sizeof *order, by_falling_time, totals);

    json_t *locks = json_array();
    for (const uint32_t *id = order; id < order + count; id++) {
        json_t *name = take_text(live_lock_name(live, *id));
        json_array_append_new(locks, json_pack("{so ss sI sI}", "lock", name, "kind",
                                               wait_kinds[lock_kind_of(live->segment, *id)].key,
                                               "waits", (json_int_t)totals[*id].waits, "wait_ns",
                                               (json_int_t)totals[*id].wait_ns));
    }
    return locks;
}

static json_t *describe_hooks(const struct live *live)
{
    g_autofree char *names = LIVE_TEXT(live, hooks);
    g_auto(GStrv) each = g_strsplit(names, " ", -1);
    json_t *hooks = json_array();
    for (char **name = each; *name; name++)
        if (**name)
            json_array_append_new(hooks, take_text(g_strdup(*name)));
    return hooks;
}

static json_t *describe_choice(const struct live *live, enum strategy_family family, uint32_t lock,
                               enum strategy strategy, uint64_t duration_ns)
{
    return json_pack("{ss so ss so}", "kind", strategy_families[family].key, "lock",
                     take_text(live_name(&live->segment->locks, lock, NULL)), "strategy",
                     strategies[strategy].name, "duration_ns",
                     duration_ns ? json_integer((json_int_t)duration_ns) : json_null());
}

static void add_setting(json_t *list, const struct live *live, enum strategy_family family,
                        uint32_t lock)
{
    const struct settings *settings = &live->segment->settings;
    uint64_t now = now_ns();
    struct setting setting =
        setting_read(lock ? &settings->by_lock[lock] : &settings->by_family[family], family, now);
    if (setting.timed != NO_STRATEGY)
        json_array_append_new(
            list, describe_choice(live, family, lock, setting.timed, setting.until_ns - now));
    if (setting.lasting != NO_STRATEGY && (lock || setting.timed != NO_STRATEGY))
        json_array_append_new(list, describe_choice(live, family, lock, setting.lasting, 0));
}

/* Those with a deadline, or for one lock. */
static json_t *describe_settings(const struct live *live)
{
    json_t *list = json_array();
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        add_setting(list, live, family, 0);
    for (uint32_t lock = 1, count = live_lock_count(live); lock < count; lock++)
        if (lock_family_of(live->segment, lock) != NO_FAMILY)
            add_setting(list, live, lock_family_of(live->segment, lock), lock);
    return list;
}

static json_t *describe_changes(const struct live *live)
{
    struct change changes[CHANGE_LIMIT];
    json_t *list = json_array();
    for (size_t i = 0, count = control_changes(live, changes); i < count; i++) {
        const struct change *change = &changes[i];
        json_t *item = change->is_reset ? json_pack("{sb}", "reset", true)
                                        : describe_choice(live, change->family, change->lock,
                                                          change->strategy, change->duration_ns);
        g_autoptr(GDateTime) time =
            g_date_time_new_from_unix_local((gint64)(change->unix_time_ns / NS_PER_S));
        json_object_set_new(item, "time",
                            take_text(time ? g_date_time_format(time, "%F %T %z") : NULL));
        json_array_append_new(list, item);
    }
    return list;
}

static void describe_active(json_t *status, const struct live *live)
{
    const struct segment *segment = live->segment;
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++)
        json_object_set_new(status, strategy_families[family].option,
                            json_string(strategies[control_in_force(live, family, 0)].name));
    json_object_update_new(
        status, json_pack("{sb so so so}", "comparing", live_is_claimed(live, JOB_COMPARE),
                          "settings", describe_settings(live), "changes", describe_changes(live),
                          "hint_refusal", take_text(LIVE_TEXT(live, own_attempt_refusal))));
    g_autoptr(GArray) uncovered = live_uncovered(live);
    json_object_set_new(status, "uncovered_processes", json_integer(uncovered->len));
    struct overview overview = {.complete = true,
                                .untracked_processes = live_unseen_processes(live),
                                .blind_spots = live_blind_spots(live)};
    json_object_set_new(status, "blind_spots", blind_spots_json(overview.blind_spots));
    json_object_set_new(status, "caveats", caveats_json(overview_caveats(&overview)));
    int processes = 0, waiting = 0;
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        struct current_wait wait;
        processes += PEEK(segment->owners[index]) != 0;
        waiting += live_current_wait(live, index, &wait) && wait.state == WAIT_OPEN;
    }
    json_object_set_new(status, "waiting_processes", json_integer(waiting));
    json_object_update_new(
        status,
        json_pack("{so so so sb so si sI so}", "notice", take_text(LIVE_TEXT(live, notice)),
                  "server_version", take_text(LIVE_TEXT(live, server_version)), "library_version",
                  take_text(LIVE_TEXT(live, library_version)), "recording",
                  live_is_claimed(live, JOB_RECORD), "hooks", describe_hooks(live), "processes",
                  processes, "untracked_processes", (json_int_t)PEEK(segment->untracked_processes),
                  "locks", describe_locks(live)));
}

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "unknown";
}

static long long number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void print_choice(const json_t *choice, const char *duration_word)
{
    if (json_object_get(choice, "reset")) {
        puts("every lock reset to stock");
        return;
    }
    if (json_is_string(json_object_get(choice, "lock")))
        printf("%s: ", text_at(choice, "lock"));
    else
        printf("all %ss: ", text_at(choice, "kind"));
    fputs(text_at(choice, "strategy"), stdout);
    if (number_at(choice, "duration_ns"))
        printf(" for %s%s", duration_word, duration_format(number_at(choice, "duration_ns")).text);
    putchar('\n');
}

static void print_strategies(const json_t *status)
{
    size_t index;
    const json_t *item;
    printf("Spinlocks  %s\nLWLocks    %s\n", text_at(status, "spin"), text_at(status, "lwlock"));
    if (json_is_true(json_object_get(status, "comparing")))
        puts("           `pg_lockscope compare` is switching these");
    json_array_foreach (json_object_get(status, "settings"), index, item) {
        printf("%-11s", index ? "" : "Settings");
        print_choice(item, "another ");
    }
    json_array_foreach (json_object_get(status, "changes"), index, item) {
        printf("%-11s%s  ", index ? "" : "Changes", text_at(item, "time"));
        print_choice(item, "");
    }
    if (json_is_string(json_object_get(status, "hint_refusal")))
        printf("Refused    LWLock hint and ttas-hint: %s\n", text_at(status, "hint_refusal"));
}

static void print_text(const json_t *status)
{
    printf("Server     PostgreSQL %s, pid %lld\n", text_at(status, "server_version"),
           number_at(status, "pid"));
    printf("Library    %s, active in %lld processes", text_at(status, "library_version"),
           number_at(status, "processes"));
    if (number_at(status, "uncovered_processes"))
        printf(", and not in %lld", number_at(status, "uncovered_processes"));
    if (number_at(status, "untracked_processes"))
        printf("; since the start, %lld found no slot", number_at(status, "untracked_processes"));
    printf("\nHooks     ");
    size_t index;
    const json_t *item;
    json_array_foreach (json_object_get(status, "hooks"), index, item)
        printf("%s %s", index && index % 4 == 0 ? "\n          " : "", json_string_value(item));
    putchar('\n');
    const json_t *caveats = json_object_get(status, "caveats");
    json_array_foreach (caveats, index, item)
        printf("Unseen     %s\n", json_string_value(item));
    print_strategies(status);
    printf("Recording  %s\n", json_is_true(json_object_get(status, "recording")) ? "yes" : "no");
    if (json_is_string(json_object_get(status, "notice")))
        printf("Notice     %s\n", text_at(status, "notice"));

    const json_t *locks = json_object_get(status, "locks");
    long long waiting = number_at(status, "waiting_processes");
    if (waiting)
        printf("Waiting    %lld now; `pg_lockscope top` shows for what\n", waiting);
    if (json_array_size(locks))
        puts("\nMost time lost since the library was loaded");
    else if (!waiting && !json_array_size(caveats))
        puts("\nNo process has waited since the library was loaded.");
    for (index = 0; index < LOCKS_SHOWN && (item = json_array_get(locks, index)); index++)
        printf("%10s in %10lld waits  %s\n", duration_format(number_at(item, "wait_ns")).text,
               number_at(item, "waits"), text_at(item, "lock"));
}

int verb_status(int argc, char **argv, GError **error)
{
    struct server_choice choice = {0};
    char *format_text = NULL;
    const struct usage usage = {
        .summary =
            "Shows what is hooked in a running server and what is in force, or why nothing is.",
        .examples = "  pg_lockscope status --cluster 15/main\n"
                    "  pg_lockscope status -D /srv/data --format json\n",
        .options = (GOptionEntry[]){{"format", 0, 0, G_OPTION_ARG_FILENAME, &format_text,
                                     "One of text, json", "FORMAT"},
                                    {0}},
        .server = &choice,
    };
    int as_json = false;
    struct server server;
    struct live live;
    if (!cli_parse(&usage, argc, argv, error) ||
        (format_text && !cli_choose("a format of status", format_text,
                                    (const char *[]){"text", "json", NULL}, &as_json, error)) ||
        !server_find(&choice, &server, error) || !live_open(&live, &server, error) ||
        !integrity_check(&live, error))
        return EXIT_FAILURE;

    bool active = live_require_active(&live, error);
    char *reason = active ? NULL : g_strndup((*error)->message, strcspn((*error)->message, "\n"));
    json_auto_t *status =
        json_pack("{sb so si ss ss}", "active", active, "reason", take_text(reason), "pid",
                  server.pid, "spin", "stock", "lwlock", "stock");
    if (active)
        describe_active(status, &live);
    if (as_json) {
        json_dumpf(status, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (active) {
        print_text(status);
    }
    return active ? EXIT_SUCCESS : EXIT_FAILURE;
}
