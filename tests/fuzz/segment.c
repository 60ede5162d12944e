/*
 * The library's own code fills a segment, the input scribbles over it, and the library, the
 * recorder, `status` and `top` all go on using it.
 */
#include <string.h>

#include "analyzer/read/events.h"
#include "cli/cli.h"
#include "cli/top/views.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/segment_server.h"
#include "tracer/lttng/drain.h"
#include "tracer/lttng/provider.h"
#include "tracer/lttng/section.h"
#include "tracer/server/control.h"

#define STEPS 40

static struct live live;

/* Time passes only when the input says so. */
int __wrap_clock_gettime(G_GNUC_UNUSED clockid_t clock, struct timespec *now)
{
    server_clock_ns += NS_PER_US;
    *now =
        (struct timespec){(time_t)(server_clock_ns / NS_PER_S), (long)(server_clock_ns % NS_PER_S)};
    return 0;
}

void __wrap_g_usleep(G_GNUC_UNUSED gulong us)
{
}

/* With no process, the paths in the segment lead to no file. */
bool __wrap_server_find(G_GNUC_UNUSED const struct server_choice *choice, struct server *server,
                        G_GNUC_UNUSED GError **error)
{
    *server = live.server;
    return true;
}

bool __wrap_live_open(struct live *opened, G_GNUC_UNUSED const struct server *server,
                      G_GNUC_UNUSED GError **error)
{
    *opened = live;
    return true;
}

/* In the place of LTTng, which would look for a session daemon. Sending reads every field. */
uint64_t traced_bytes;
void trace_event(const struct event *event)
{
    static FILE *nowhere;
    nowhere = nowhere ?: fopen("/dev/null", "w");
    struct event copy = *event;
    event_send(nowhere, &copy);
}

#define PART(member)                                                                               \
    {                                                                                              \
        &(member), sizeof(member)                                                                  \
    }

static void scribble(void)
{
    struct segment *segment = live.segment;
    struct slot_space *space = &segment->spaces[take_byte() % SERVER_SLOTS];
    struct slot *slot = &space->slot;
    uint32_t id = take_byte() % 8;
    const struct {
        void *start;
        size_t bytes;
    } parts[] = {
        {segment, offsetof(struct segment, controls)},
        {&segment->controls.deadline_ns, 3 * sizeof(uint64_t)},
        {&segment->checkpoint_start_ns, 6 * sizeof(uint64_t)},
        {&segment->settings.by_compare, 8 * sizeof(uint64_t)},
        {&slot->backend_type, 2 * sizeof(uint64_t)},
        {&slot->wait, offsetof(struct current_wait, stack.frames[2])},
        {&slot->wait.query, 4 * sizeof(uint64_t)},
        {&slot->held, 8 * sizeof(uint64_t)},
        {&slot->ring.head, 4 * sizeof(uint64_t)},
        {&segment->locks.names[id], 4 * sizeof(uint64_t)},
        {&segment->labels.names[id], 4 * sizeof(uint64_t)},
        {space->ring_bytes, 1 + PEEK(slot->ring.head) % RING_BYTES},
        PART(segment->controls.in_force[id]),
        PART(segment->settings.by_family),
        PART(segment->settings.by_lock[id]),
        PART(segment->locks.hashes[id]),
        PART(segment->locks.names[id]),
        PART(segment->structures[id]),
        PART(slot->ring.tail),
        PART(slot->wait),
        PART(slot->held.acquisitions[id]),
        PART(slot->locks[id]),
    };
    size_t part = take_byte() % G_N_ELEMENTS(parts), at = take_bits(2) % parts[part].bytes;
    uint8_t *start = parts[part].start, way = take_byte() % 8;
    if (way == 0)
        memset(start + at, take_byte(), parts[part].bytes - at);
    for (size_t end = MIN(at + way, parts[part].bytes); at < end; at++)
        start[at] = take_byte();
}

static void show_top(struct watch *watch)
{
    g_autoptr(Snapshot) snapshot = watch_snapshot(watch, 0);
    output_begin();
    view_print_json(stdout, snapshot);
    output_check_as("json");

    output_begin();
    view_print_text(stdout, snapshot);
    g_auto(ScreenLayout) page = layout_for_screen(20 + take_byte(), LABEL_WIDTH);
    view_locks(&page, snapshot);
    view_waits(&page, snapshot);
    if (snapshot->locks->len)
        view_lock(&page, snapshot, &g_array_index(snapshot->locks, struct lock_row, 0).context);
    if (snapshot->waits->len)
        view_wait(&page, wait_at(snapshot->waits, 0));
    for (guint i = 0; i < page.lines->len; i++)
        puts(g_array_index(page.lines, struct line, i).text);
    output_check_as("text");
}

static void take_step(struct watch *watch)
{
    enum strategy_family family = take_byte() % FAMILY_COUNT;
    switch (take_byte() % 32) {
    case 0 ... 7:
        scribble();
        break;
    case 8:
        control_set(&live, family, take_byte() % 4, take_byte() % STRATEGY_COUNT, take_ns());
        break;
    case 9:
        section_sample_activity();
        section_mark_progress();
        break;
    case 10:
        watch_sample(watch, 0);
        break;
    case 11:
        server_clock_ns += 10 * NS_PER_S;
        snapshot_release(watch_snapshot(watch, 0));
        break;
    default:
        server_take_step();
    }
}

void fuzz_one(void)
{
    if (!live.segment) {
        g_assert(live_map(&live, server_create(), NULL));
        sections_start(&live, false);
    }
    server_restart();
    drain_start(&live, false);
    live_switch_recording(&live, 1, take_byte() % 2);
    section_begin();
    struct watch *watch = watch_new(&live);

    for (int step = 0; step < STEPS && input_left(); step++)
        take_step(watch);

    snapshot_release(watch_snapshot(watch, 0));
    show_top(watch);
    watch_free(watch);
    check_verb(verb_status, take_byte() % 2 ? "json" : "text", (const char *[]){"status", NULL});
    section_end(true);
    sections_finish();
}
