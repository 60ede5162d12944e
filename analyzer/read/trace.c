/* Finds where each part starts, puts the parts in order, and then reads them one by one. */
#include "analyzer/read/trace.h"

#include "analyzer/read/babeltrace/ctf.h"
#include "analyzer/read/sections.h"

#define EVENTS_PER_PROGRESS 262144
#define CUT_SHORT "a file in it is cut short"

/* A part, and its place among the others. */
struct input {
    const char *trace; /* as it was named */
    const struct trace_part *part;
    char *repaired_copy;         /* a directory to read instead of the part's, or NULL */
    uint64_t recording, section; /* of the first section that is wanted */
    uint64_t unix_time_ns; /* of that too; after put_in_order, the earliest of the recording */
};

static void input_clear(void *data)
{
    struct input *input = data;
    g_clear_pointer(&input->repaired_copy, repaired_copy_remove);
}

static bool start_decoder(struct decoder_process *decoder, const struct input *input,
                          GError **error)
{
    return ctf_start(decoder,
                     &(struct ctf_source){.place = input->repaired_copy ?: input->part->directory},
                     error);
}

/* Finds the first section to read. False, with no error, if there is none: a chunk may be empty. */
static bool find_start(struct input *input, GError **error)
{
    if (!ctf_files_check(input->part->directory, error) ||
        !repaired_copy_make(input->part->directory, &input->repaired_copy, error))
        return false;
    struct decoder_process decoder;
    struct event event = {0};
    bool ok = start_decoder(&decoder, input, error), is_inside = false, is_found = false;
    while (ok && !is_found && decoder_next(&decoder, &event, error) && event.type != EVENT_END) {
        if (event.type == EVENT_BEGIN) {
            input->recording = event.begin.recording;
            input->section = event.begin.section;
            input->unix_time_ns = event.begin.unix_time_ns;
            is_found = event.begin.time_ns >= input->part->since_ns;
            is_inside = true;
        } else if (event.type == EVENT_PROGRESS && is_inside) {
            is_found = event.progress.time_ns >= input->part->since_ns;
            is_inside = !event.progress.final;
        }
    }
    decoder_stop(&decoder);
    if (!is_found && !*error && input->repaired_copy)
        fail_damaged(error, CUT_SHORT);
    return is_found;
}

/* Fails if no part is readable, or if one has another fault than damage. */
static bool add_inputs(const char *trace, const GPtrArray *parts, GArray *inputs,
                       struct overview *overview, GError **error)
{
    guint earlier = inputs->len;
    for (guint i = 0; i < parts->len; i++) {
        struct input input = {.trace = trace, .part = parts->pdata[i]};
        if (find_start(&input, error)) {
            g_array_append_val(inputs, input);
            if (input.part->has_damaged_snapshot_file)
                fail_damaged(error, "its " SCHEMA_SNAPSHOT_FILE " is unreadable");
        } else {
            input_clear(&input);
        }
        bool is_nothing_readable = i == parts->len - 1 && inputs->len == earlier;
        if (*error &&
            (is_nothing_readable || !overview_take_damage(overview, input.part->directory, error)))
            return false;
    }
    return inputs->len > earlier || fail_damaged(error, "it holds no events");
}

static int by_recording_and_section(const void *left_input, const void *right_input)
{
    const struct input *left = left_input, *right = right_input;
    return compare_numbers(left->unix_time_ns, right->unix_time_ns)
               ?: compare_numbers(left->recording, right->recording)
               ?: compare_numbers(left->section, right->section)
               ?: compare_numbers(left->repaired_copy != NULL, right->repaired_copy != NULL);
}

static void put_in_order(GArray *inputs)
{
    struct input *all = (struct input *)inputs->data;
    for (guint i = 0; i < inputs->len; i++)
        for (guint other = 0; other < inputs->len; other++)
            if (all[other].recording == all[i].recording)
                all[i].unix_time_ns = MIN(all[i].unix_time_ns, all[other].unix_time_ns);
    g_array_sort(inputs, by_recording_and_section);
}

static bool read_part(const struct input *input, struct sections *sections, struct profile *profile,
                      trace_progress *progress, void *data, GError **error)
{
    static uint64_t seen;
    struct decoder_process decoder;
    struct event event = {0};
    sections_enter_part(sections, input->part, input->section);
    bool ok = start_decoder(&decoder, input, error);
    while (ok && event.type != EVENT_END) {
        ok = decoder_next(&decoder, &event, error) && sections_take(sections, &event, error);
        if (progress && ++seen % EVENTS_PER_PROGRESS == 0)
            progress(profile, data);
    }
    decoder_stop(&decoder);
    /* The decoder fails at the cut with some other complaint, but the cut is the cause. */
    g_autofree char *damage = ok ? NULL : damage_reason(*error);
    if (input->repaired_copy && (ok || damage)) {
        g_clear_error(error);
        ok = fail_damaged(error, CUT_SHORT);
    }
    return ok || overview_take_damage(&profile->overview, input->part->directory, error);
}

static bool fail_in_trace(GError **error, const char *trace)
{
    g_prefix_error(error, "cannot read the trace \"%s\": ", trace);
    return false;
}

bool traces_read(const char *const *paths, struct profile *profile, trace_progress *progress,
                 void *data, GError **error)
{
    g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) inputs = g_array_new(FALSE, FALSE, sizeof(struct input));
    g_array_set_clear_func(inputs, input_clear);
    for (; *paths; paths++) {
        GPtrArray *parts = locate_parts(*paths, error);
        if (parts)
            g_ptr_array_add(traces, parts);
        if (!parts || !add_inputs(*paths, parts, inputs, &profile->overview, error))
            return fail_in_trace(error, *paths);
    }
    put_in_order(inputs);

    struct sections *sections = sections_new(profile);
    bool ok = true;
    for (guint i = 0; ok && i < inputs->len; i++) {
        const struct input *input = &g_array_index(inputs, struct input, i);
        ok = read_part(input, sections, profile, progress, data, error) ||
             fail_in_trace(error, input->trace);
        if (i == inputs->len - 1 || input[1].recording != input->recording)
            sections_end_recording(sections, &input->part->ending);
    }
    sections_finish(sections);
    return ok;
}
