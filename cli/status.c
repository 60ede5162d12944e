#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "common/fail.h"
#include "common/text.h"
#include "common/units.h"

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
        enum lock_kind kind;
        json_t *name = take_text(live_lock_name(live, *id, &kind));
        json_array_append_new(locks,
                              json_pack("{so ss sI sI}", "lock", name, "kind", lock_kinds[kind].key,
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
        json_array_append_new(hooks, take_text(g_strdup(*name)));
    return hooks;
}

static void describe_active(json_t *status, const struct live *live)
{
    const struct segment *segment = live->segment;
    for (enum lock_kind kind = 0; kind < KIND_COUNT; kind++) {
        enum strategy strategy = strategy_checked(kind, PEEK(segment->controls.strategy[kind]));
        json_object_set_new(status, lock_kinds[kind].option,
                            json_string(strategies[strategy].name));
    }
    int processes = 0;
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++)
        processes += PEEK(segment->owners[index]) != 0;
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

static void print_text(const json_t *status)
{
    printf("Server     PostgreSQL %s, pid %lld\n", text_at(status, "server_version"),
           number_at(status, "pid"));
    printf("Library    %s, active in %lld processes", text_at(status, "library_version"),
           number_at(status, "processes"));
    if (number_at(status, "untracked_processes"))
        printf("; %lld found no slot and ran stock", number_at(status, "untracked_processes"));
    printf("\nHooks     ");
    size_t index;
    const json_t *item;
    json_array_foreach (json_object_get(status, "hooks"), index, item)
        printf("%s %s", index && index % 4 == 0 ? "\n          " : "", json_string_value(item));
    printf("\nSpinlocks  %s\nLWLocks    %s\n", text_at(status, "spin"), text_at(status, "lwlock"));
    printf("Recording  %s\n", json_is_true(json_object_get(status, "recording")) ? "yes" : "no");
    if (json_is_string(json_object_get(status, "notice")))
        printf("Notice     %s\n", text_at(status, "notice"));

    const json_t *locks = json_object_get(status, "locks");
    puts(json_array_size(locks) ? "\nMost time lost since the server started"
                                : "\nNo process has waited since the server started.");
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
                                     "text (the default) or json", "FORMAT"},
                                    {0}},
        .server = &choice,
    };
    int as_json = false;
    struct server server;
    struct live live;
    if (!cli_parse(&usage, argc, argv, error) ||
        (format_text && !cli_choose("a format of status", format_text,
                                    (const char *[]){"text", "json", NULL}, &as_json, error)) ||
        !server_find(&choice, &server, error) || !live_open(&live, &server, error))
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
