/* Events and options into `report` and `diff`, and so through every format. */
#include <string.h>

#include "analyzer/read/sections.h"
#include "analyzer/read/trace.h"
#include "cli/cli.h"
#include "common/units.h"
#include "tests/fuzz/fuzz.h"

#define IDS 3
#define ADDRESS 32
#define DEEPEST_STACK 8

static uint64_t clock_ns, section;

static bool is_among(const char *name, const char *const *names)
{
    return g_strv_contains(names, name);
}
#define AMONG(name, ...) is_among(name, (const char *[]){__VA_ARGS__, NULL})

/* What the recorder could have put there. */
static uint64_t take_usual(const char *name, uint64_t id)
{
    if (AMONG(name, "id"))
        return id;
    if (AMONG(name, "context", "lock", "module", "stack", "query", "target"))
        return take_byte() % 8 ? 1 + take_byte() % IDS : 0;
    if (AMONG(name, "time_ns", "end_ns"))
        return clock_ns += take_ns();
    if (AMONG(name, "start_ns", "settled_ns", "open_since_ns"))
        return clock_ns - (take_byte() % 4 ? 0 : take_ns());
    if (AMONG(name, "last_woken_ns", "lost_releases"))
        return take_byte() % 8 ? 0 : take_ns();
    if (AMONG(name, "section"))
        return section += take_byte() % 3;
    if (AMONG(name, "address"))
        return take_byte() % 4 ? ADDRESS : take_byte() % 3 * ADDRESS;
    if (AMONG(name, "final", "may_go_on", "recording"))
        return take_byte() % 8 == 1;
    if (AMONG(name, "kind", "mode", "is_file", "was_queued", "truncated"))
        return take_byte() % 2;
    return g_str_has_suffix(name, "_ns") ? take_ns() : take_byte() + 1;
}

static bool give_event(struct sections *sections, enum event_type type, uint64_t id, GError **error)
{
    struct event event = {.type = type};
    uint32_t ids[DEEPEST_STACK];
    for (const struct field *field = event_layouts[type].fields; field->name; field++) {
        void *place = event_field(&event, field - event_layouts[type].fields);
        if (field->type == FIELD_NUMBER || field->type == FIELD_TIME) {
            *(uint64_t *)place = take_odd(take_usual(field->name, id));
        } else if (field->type == FIELD_TEXT) {
            *(const char **)place = take_text();
        } else {
            size_t count = take_byte() % DEEPEST_STACK;
            for (size_t i = 0; i < count; i++)
                ids[i] = take_odd(take_byte() % (IDS + 1));
            *(struct id_list *)place = (struct id_list){count, ids};
        }
    }
    if (type == EVENT_DISCARDED) {
        event.discarded.count = take_odd(take_byte() % 4);
        event.discarded.open_gaps = take_byte() % 2;
    }
    if (type != EVENT_QUEUED_WAIT)
        return sections_take(sections, &event, error);

    /* Holders need a release in the right place, and findings many waits. */
    bool ok = true;
    for (int left = take_byte() % 16 == 1 ? UINT8_MAX : 1; ok && left > 0; left--) {
        struct event wait = event, release = {EVENT_RELEASE, .release = {id, ADDRESS, 0}};
        event.wait.start_ns += event.wait.wait_ns;
        release.release.time_ns = event.wait.start_ns - event.wait.wait_ns / 4;
        clock_ns += event.wait.wait_ns;
        ok = sections_take(sections, &wait, error) && sections_take(sections, &release, error);
    }
    return ok;
}

static bool give_section(struct sections *sections, GError **error)
{
    bool ok = give_event(sections, EVENT_BEGIN, 0, error);
    for (enum event_type type = EVENT_LOCK; type <= EVENT_CONTEXT; type++)
        for (uint64_t id = 1; ok && id <= IDS; id++)
            ok = give_event(sections, type, id, error);
    for (int left = take_byte() % 64; ok && left > 0; left--) {
        uint8_t type = EVENT_PROGRESS + take_byte() % (2 * EVENT_DISCARDED);
        if (type > EVENT_DISCARDED)
            type = EVENT_WAIT + type % (EVENT_TOTALS - EVENT_WAIT);
        ok = give_event(sections, type, 1 + take_byte() % IDS, error);
    }
    return ok && give_event(sections, EVENT_PROGRESS, 0, error) &&
           give_event(sections, EVENT_END, 0, error);
}

/* In the place of analyzer/read/trace.c, and so of libbabeltrace2. */
bool traces_read(G_GNUC_UNUSED const char *const *paths, struct profile *profile,
                 G_GNUC_UNUSED trace_progress *progress, G_GNUC_UNUSED void *data, GError **error)
{
    clock_ns = 100 * NS_PER_S;
    section = 0;
    struct sections *sections = sections_new(profile);
    bool ok = true;
    for (int left = 1 + take_byte() % 3; ok && left > 0; left--) {
        sections_enter_part(sections, &(struct trace_part){.reason = name_intern(take_text())}, 0);
        ok = give_section(sections, error) ||
             overview_take_damage(&profile->overview, "part", error);
    }
    sections_finish(sections);
    return ok;
}

static void take_option(GStrvBuilder *words)
{
    static const char *const times[] = {"0", "20us",     "1.5 ms",           "1s 5ms",
                                        "2", "00:00:01", "1970-01-01 00:00", "0:00:00.5"};
    static const char *const values[] = {"=1",       "!=2",   "=LockManager", "=*Lock*",
                                         "!=lwlock", "=0x20", "=unknown",     "="};
    static const char *const limits[] = {"--since", "--until", "--min-wait"};
    g_autofree char *names = key_names();
    g_auto(GStrv) keys = g_strsplit(names, ", ", 0);
    const char *key = keys[take_byte() % g_strv_length(keys)];
    const char *tail = take_byte() % 8 == 1 ? take_text() : "";
    g_autofree char *word = NULL;
    switch (take_byte() % 8) {
    case 0:
        word = g_strconcat("--where=", key, TAKE_FROM(values), tail, NULL);
        break;
    case 1:
    case 2:
        g_strv_builder_add(words, TAKE_FROM(limits));
        word = g_strconcat(TAKE_FROM(times), tail, NULL);
        size_parse(word, &(uint64_t){0}, NULL);
        break;
    case 3:
        word = g_strdup("--timeline");
        break;
    default:
        word = g_strconcat("--by=", key, tail, NULL);
    }
    g_strv_builder_add(words, word);
}

void fuzz_one(void)
{
    static const char *const formats[] = {"text", "json",  "csv",      "folded",
                                          "html", "pprof", "perfetto", "text"};
    /* By the input's length, which changes far more often than its first bytes. */
    const char *format = formats[input_left() % G_N_ELEMENTS(formats)];
    bool is_diff = input_left() % 5 == 0;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "verb", "first", is_diff ? "second" : NULL, NULL);
    for (int left = take_byte() % 4; left > 0; left--)
        take_option(builder);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    check_verb(is_diff ? verb_diff : verb_report, format, (const char **)words);
}
