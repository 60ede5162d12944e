/* Finds where each part starts, puts the parts in order, and then reads them one by one. */
#include "analyzer/read/trace.h"

#include "analyzer/read/babeltrace/workarounds.h"
#include "analyzer/read/salvage.h"
#include "analyzer/read/sections.h"

#define EVENTS_PER_PROGRESS 262144
#define CUT_SHORT "a file in it is cut short"

struct reading {
    const char *trace; /* as it was named */
    const struct trace_part *part;
    char *mended; /* a directory to read in the place of the part's, or NULL */
    uint64_t recording, section, unix_time_ns; /* of the first section that is wanted */
    uint64_t recording_unix_time_ns;           /* the earliest among the recording's parts */
};

static void reading_clear(void *data)
{
    struct reading *reading = data;
    g_clear_pointer(&reading->mended, salvage_remove);
}

static bool start_decoder(struct decoder_process *decoder, const struct reading *reading,
                          GError **error)
{
    return decoder_start(
        decoder, &(struct ctf_source){.place = reading->mended ?: reading->part->directory}, error);
}

/* False without an error if the part is empty, as a last chunk may be. */
static bool find_start(struct reading *reading, GError **error)
{
    if (!locate_check(reading->part, error) ||
        !salvage_copy(reading->part->directory, &reading->mended, error))
        return false;
    struct decoder_process decoder;
    struct event event = {0};
    bool ok = start_decoder(&decoder, reading, error), is_inside = false, is_found = false;
    while (ok && !is_found && decoder_next(&decoder, &event, error) && event.type != EVENT_END) {
        if (event.type == EVENT_BEGIN) {
            reading->recording = event.begin.recording;
            reading->section = event.begin.section;
            reading->unix_time_ns = reading->recording_unix_time_ns = event.begin.unix_time_ns;
            is_found = event.begin.time_ns >= reading->part->since_ns;
            is_inside = true;
        } else if (event.type == EVENT_PROGRESS && is_inside) {
            is_found = event.progress.time_ns >= reading->part->since_ns;
            is_inside = !event.progress.final;
        }
    }
    decoder_stop(&decoder);
    if (!is_found && !*error && reading->mended)
        fail_damaged(error, CUT_SHORT);
    return is_found;
}

/* Fails if no part is readable, or if one has another fault than damage. */
static bool add_readings(const char *trace, const GPtrArray *parts, GArray *readings,
                         struct overview *overview, GError **error)
{
    guint earlier = readings->len;
    for (guint i = 0; i < parts->len; i++) {
        struct reading reading = {.trace = trace, .part = parts->pdata[i]};
        if (find_start(&reading, error)) {
            g_array_append_val(readings, reading);
            if (reading.part->has_damaged_snapshot_file)
                fail_damaged(error, "its " SCHEMA_SNAPSHOT_FILE " is unreadable");
        } else {
            reading_clear(&reading);
        }
        bool is_hopeless = i == parts->len - 1 && readings->len == earlier;
        if (*error &&
            (is_hopeless || !overview_take_damage(overview, reading.part->directory, error)))
            return false;
    }
    return readings->len > earlier || fail_damaged(error, "it holds no events");
}

static int compare_numbers(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

static int by_recording_and_section(const void *left_reading, const void *right_reading)
{
    const struct reading *left = left_reading, *right = right_reading;
    return compare_numbers(left->recording_unix_time_ns, right->recording_unix_time_ns)
               ?: compare_numbers(left->recording, right->recording)
               ?: compare_numbers(left->section, right->section)
               ?: compare_numbers(left->mended != NULL, right->mended != NULL);
}

static void put_in_order(GArray *readings)
{
    struct reading *all = (struct reading *)readings->data;
    for (guint i = 0; i < readings->len; i++)
        for (guint other = 0; other < readings->len; other++)
            if (all[other].recording == all[i].recording)
                all[i].recording_unix_time_ns =
                    MIN(all[i].recording_unix_time_ns, all[other].unix_time_ns);
    g_array_sort(readings, by_recording_and_section);
}

static bool read_part(const struct reading *reading, struct sections *sections,
                      struct profile *profile, trace_progress *progress, void *data, GError **error)
{
    static uint64_t seen;
    struct decoder_process decoder;
    struct event event = {0};
    sections_enter_part(sections, reading->part, reading->section);
    bool ok = start_decoder(&decoder, reading, error);
    while (ok && event.type != EVENT_END) {
        ok = decoder_next(&decoder, &event, error) && sections_take(sections, &event, error);
        if (progress && ++seen % EVENTS_PER_PROGRESS == 0)
            progress(profile, data);
    }
    decoder_stop(&decoder);
    /* Whatever damage the decoder has made of the cut, that is the cause. */
    g_autofree char *damage = ok ? NULL : damage_reason(*error);
    if (reading->mended && (ok || damage)) {
        g_clear_error(error);
        ok = fail_damaged(error, CUT_SHORT);
    }
    return ok || overview_take_damage(&profile->overview, reading->part->directory, error);
}

static bool name_the_trace(GError **error, const char *trace)
{
    g_prefix_error(error, "cannot read the trace \"%s\": ", trace);
    return false;
}

bool traces_read(const char *const *paths, struct profile *profile, trace_progress *progress,
                 void *data, GError **error)
{
    g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(struct reading));
    g_array_set_clear_func(readings, reading_clear);
    for (; *paths; paths++) {
        GPtrArray *parts = locate_parts(*paths, error);
        if (parts)
            g_ptr_array_add(traces, parts);
        if (!parts || !add_readings(*paths, parts, readings, &profile->overview, error))
            return name_the_trace(error, *paths);
    }
    put_in_order(readings);

    struct sections *sections = sections_new(profile);
    bool ok = true;
    for (guint i = 0; ok && i < readings->len; i++) {
        const struct reading *reading = &g_array_index(readings, struct reading, i);
        ok = read_part(reading, sections, profile, progress, data, error) ||
             name_the_trace(error, reading->trace);
        if (i == readings->len - 1 || reading[1].recording != reading->recording)
            sections_end_recording(sections, &reading->part->ending);
    }
    sections_finish(sections);
    return ok;
}

bool trace_read(const char *path, struct profile *profile, trace_progress *progress, void *data,
                GError **error)
{
    return traces_read((const char *[]){path, NULL}, profile, progress, data, error);
}
