#include "analyzer/read/sections.h"

#include <string.h>

#define LONGEST_LIST_BYTES 200

/* How far one recording has been read. */
struct cursor {
    uint64_t recording, next_section;
    uint64_t shift_ns; /* to the first recording's clock, modulo 2^64 */
    uint64_t untracked_processes;
};

struct sections {
    struct overview *overview;
    struct replay *replay;
    struct catalog *catalog;
    GHashTable *cursors;    /* by recording */
    struct cursor *current; /* NULL outside a section that counts */
    uint64_t first_section, origin_ns;
};

struct sections *sections_new(struct profile *profile)
{
    struct sections sections = {
        .overview = &profile->overview,
        .replay = replay_new(profile),
        .cursors = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
    };
    return g_memdup2(&sections, sizeof sections);
}

void sections_finish(struct sections *sections)
{
    replay_finish(sections->replay);
    replay_free(sections->replay);
    g_clear_pointer(&sections->catalog, catalog_free);
    g_hash_table_unref(sections->cursors);
    g_free(sections);
}

/* Each name stands once in a list, and a long list ends in an ellipsis. */
static void add_to_list(const char **list, const char *separator, const char *name)
{
    if (!name || !*list) {
        *list = *list ?: name;
        return;
    }
    g_auto(GStrv) names = g_strsplit(*list, separator, -1);
    if (strlen(*list) > LONGEST_LIST_BYTES)
        name = "...";
    if (strcmp(*list, name) == 0 || g_strv_contains((const char *const *)names, name))
        return;
    g_autofree char *longer = g_strconcat(*list, separator, name, NULL);
    *list = name_intern(longer);
}

void sections_enter_part(struct sections *sections, const struct trace_part *part,
                         uint64_t first_section)
{
    bool has_damaged_names = false;
    g_clear_pointer(&sections->catalog, catalog_free);
    if (part->names_directory)
        sections->catalog = catalog_read(part->names_directory, &has_damaged_names);
    replay_use_catalog(sections->replay, sections->catalog);
    sections->overview->has_damaged_names |= has_damaged_names;
    add_to_list(&sections->overview->saved_after, "; ", part->reason);
    sections->current = NULL;
    sections->first_section = first_section;
}

static struct cursor *add_recording(struct sections *sections, const struct event *event)
{
    struct overview *overview = sections->overview;
    if (overview->recordings++ == 0) {
        sections->origin_ns = event->begin.time_ns;
        overview->unix_time_ns = event->begin.unix_time_ns;
        overview->cpus = event->begin.cpus;
        overview->cache_line_bytes = event->begin.cache_line_bytes;
    } else {
        overview->cpus = overview->cpus == event->begin.cpus ? overview->cpus : 0;
        overview->cache_line_bytes = 0; /* addresses of different servers are not neighbours */
    }
    add_to_list(&overview->host, ", ", name_intern(event->begin.host));
    add_to_list(&overview->server_version, ", ", name_intern(event->begin.server_version));
    overview->threshold_ns = MAX(overview->threshold_ns, event->begin.threshold_ns);
    overview->has_raw_queries |= event->begin.raw_queries;
    overview->lacks_earlier_parts |= event->begin.section > 0;

    struct cursor *cursor = g_new(struct cursor, 1);
    *cursor = (struct cursor){
        .recording = event->begin.recording,
        .next_section = event->begin.section,
        .shift_ns = sections->origin_ns + (event->begin.unix_time_ns - overview->unix_time_ns) -
                    event->begin.time_ns,
    };
    g_hash_table_insert(sections->cursors, &cursor->recording, cursor);
    return cursor;
}

static bool on_begin(struct sections *sections, const struct event *event, GError **error)
{
    sections->current = NULL;
    if ((event->begin.cpus | event->begin.cache_line_bytes | event->begin.unix_time_ns |
         event->begin.time_ns | event->begin.threshold_ns | event->begin.section) > INT64_MAX)
        return fail_damaged(error, IMPOSSIBLE_NUMBER);
    if (event->begin.section < sections->first_section)
        return true;
    struct cursor *cursor = g_hash_table_lookup(sections->cursors, &event->begin.recording)
                                ?: add_recording(sections, event);
    if (event->begin.section < cursor->next_section)
        return true;
    sections->overview->has_gaps |= event->begin.section > cursor->next_section;
    cursor->next_section = event->begin.section + 1;
    sections->current = cursor;
    return true;
}

/* The count of untracked processes runs from the server's start, not from the section's. */
static bool count_untracked(struct sections *sections, uint64_t count, GError **error)
{
    if (count > UINT32_MAX)
        return fail_damaged(error, IMPOSSIBLE_NUMBER);
    sections->overview->untracked_processes += count - sections->current->untracked_processes;
    sections->current->untracked_processes = count;
    return true;
}

bool sections_take(struct sections *sections, struct event *event, GError **error)
{
    if (event->type == EVENT_BEGIN && !on_begin(sections, event, error))
        return false;
    if (!sections->current || event->type == EVENT_PAUSE)
        return true;
    if (event->type == EVENT_BLIND_SPOTS) {
        sections->overview->blind_spots |= event->blind_spots.bits;
        return true;
    }
    if (sections->current->shift_ns)
        event_shift(event, sections->current->shift_ns);
    bool is_progress = event->type == EVENT_PROGRESS;
    bool ok =
        event->type == EVENT_END ||
        ((!is_progress || count_untracked(sections, event->progress.untracked_processes, error)) &&
         replay_event(sections->replay, event, error));
    if (!ok || event->type == EVENT_END || (is_progress && event->progress.final))
        sections->current = NULL;
    return ok;
}

void sections_end_recording(struct sections *sections, const struct ending *ending)
{
    add_to_list(&sections->overview->ended_because, "; ", ending->reason);
    replay_count_missing(sections->replay, ending->waits, ending->wait_ns);
}

bool overview_take_damage(struct overview *overview, const char *place, GError **error)
{
    g_autofree char *reason = damage_reason(*error);
    if (!reason)
        return false;
    g_autofree char *damage = g_strdup_printf("%s: %s", place, reason);
    add_to_list(&overview->damage, "; ", name_intern(damage));
    g_clear_error(error);
    return true;
}
