#include "tracer/server/live.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fail.h"
#include "common/units.h"
#include "tracer/server/proc.h"

#define READ_TRIES 100
#define SETTLING_TRIES 5
#define SETTLING_US 10000
#define RAW_QUERIES_LEASE_NS (2 * NS_PER_S)

static bool is_segment(const struct server *server, const char *name)
{
    g_autofree char *target = server_read_link(server, name);
    return g_strcmp0(target, SEGMENT_LINK) == 0;
}

/* A container may have a time namespace, and one that was restored from a checkpoint does. */
static void follow_server_clock(const struct server *server)
{
    uint64_t theirs, ours;
    if (proc_clock_offset_ns(server->pid, &theirs) && proc_clock_offset_ns(getpid(), &ours))
        clock_offset_ns = theirs - ours;
}

bool live_open(struct live *live, const struct server *server, GError **error)
{
    *live = (struct live){.server = *server, .descriptor = -1};
    follow_server_clock(server);
    /* Anyone allowed to read the link to the program may also follow those to the files. */
    int program = server_open(server, "exe", O_PATH);
    DIR *files = program < 0 ? NULL : fdopendir(server_open(server, "fd", O_RDONLY));
    close(program);
    if (!files)
        return fail(error,
                    "no permission to reach the server with pid %d" HINT
                    "run this as the server's user (uid %u) or as root",
                    server->pid, server->uid);
    g_autofree char *name = NULL;
    for (const struct dirent *file; !name && (file = readdir(files));) {
        name = g_strconcat("fd/", file->d_name, NULL);
        if (!is_segment(server, name))
            g_clear_pointer(&name, g_free);
    }
    closedir(files);
    return !name || live_map(live, server_open(server, name, O_RDWR), error);
}

bool live_map(struct live *live, int descriptor, GError **error)
{
    follow_server_clock(&live->server);
    struct stat file;
    if (descriptor < 0 || fstat(descriptor, &file) != 0)
        return fail(error, "cannot open the segment of the server with pid %d: %s",
                    live->server.pid, g_strerror(errno));
    struct {
        char magic[8];
        uint32_t format;
    } start = {0};
    bool is_ours = pread(descriptor, &start, sizeof start, 0) == sizeof start &&
                   memcmp(start.magic, SEGMENT_MAGIC, sizeof start.magic) == 0;
    if (is_ours && start.format != SEGMENT_FORMAT)
        return fail(error,
                    "the server's library has segment format %u, and this tool reads %d" HINT
                    "use the pg_lockscope that came with that library, or restart the "
                    "server with this one's",
                    start.format, SEGMENT_FORMAT);

    /* Unsealed, the file could be cut short under us. */
    int seals = fcntl(descriptor, F_GET_SEALS);
    size_t bytes = file.st_size;
    size_t slot_count = (bytes - segment_bytes(0)) / sizeof(struct slot_space);
    if (!is_ours || seals < 0 || !(seals & F_SEAL_SHRINK) || slot_count > SLOT_LIMIT ||
        bytes != segment_bytes(slot_count))
        return fail(error, "the server's segment is damaged, or of an unknown format" HINT
                           "restart the server with this tool's library");
    live->segment = segment_map(descriptor, bytes);
    if (!live->segment)
        return fail(error, "cannot map the server's segment: %s", g_strerror(errno));
    live->descriptor = descriptor;
    live->slot_count = slot_count;
    live->slots_seen = g_new0(uint32_t, 1);
    return true;
}

void live_close(struct live *live)
{
    if (live->segment) {
        munmap(live->segment, segment_bytes(live->slot_count));
        close(live->descriptor);
        g_free(live->slots_seen);
    }
    live->segment = NULL;
}

bool live_require_active(const struct live *live, GError **error)
{
    if (!live->segment)
        return fail(
            error,
            "the server with pid %d runs without the library" HINT
            "load it with `pg_lockscope attach`, or restart: pg_lockscope run -- pg_ctl restart",
            live->server.pid);
    if (PEEK(live->segment->controls.is_inert))
        return fail(error,
                    "the library is detached from the server with pid %d" HINT
                    "`pg_lockscope attach` brings it back",
                    live->server.pid);
    if (PEEK(live->segment->active))
        return true;
    g_autofree char *notice = LIVE_TEXT(live, notice);
    return fail(error,
                "the library is loaded in the server with pid %d, but hooks nothing: %s" HINT
                "the server runs as usual; restart it once the cause is gone",
                live->server.pid, g_strdelimit(notice, "\n", ' '));
}

static struct flock job_byte(enum live_job job)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = job, .l_len = 1};
}

bool live_claim(const struct live *live, enum live_job job)
{
    struct flock byte = job_byte(job);
    return fcntl(live->descriptor, F_OFD_SETLK, &byte) == 0;
}

bool live_is_claimed(const struct live *live, enum live_job job)
{
    struct flock byte = job_byte(job);
    return fcntl(live->descriptor, F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
}

void live_renew_raw_queries(const struct live *live)
{
    atomic_store(&live->segment->controls.raw_until_ns, now_ns() + RAW_QUERIES_LEASE_NS);
}

uint32_t live_switch_recording(const struct live *live, uint32_t recording, bool raw_queries)
{
    if (raw_queries)
        live_renew_raw_queries(live);
    atomic_store(&live->segment->controls.raw_queries, raw_queries);
    return atomic_exchange(&live->segment->controls.recording, recording);
}

/* Reading a hole would fill it, so a wrong count could cost the server gigabytes. */
uint32_t live_slots(const struct live *live)
{
    uint32_t claimed = MIN(atomic_load(&live->segment->slots_allocated), live->slot_count);
    for (off_t start; *live->slots_seen < claimed; ++*live->slots_seen) {
        start = (off_t)segment_bytes(*live->slots_seen);
        if (lseek(live->descriptor, start, SEEK_DATA) != start)
            break;
    }
    return *live->slots_seen;
}

bool live_has_slot(const struct live *live, pid_t inner_pid)
{
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++)
        if (PEEK(live->segment->owners[index]) == inner_pid)
            return true;
    return false;
}

static void keep_uncovered(const struct live *live, GArray *pids)
{
    struct process_status postmaster = {0}, status;
    bool is_contained =
        proc_status(live->server.pid, &postmaster) && postmaster.inner_pid != live->server.pid;
    for (guint i = pids->len; i-- > 0;) {
        pid_t pid = g_array_index(pids, pid_t, i);
        /* The postmaster may also be the parent of other programs, as PID 1 of a container is. */
        if ((!is_contained && live_has_slot(live, pid)) || !proc_status(pid, &status) ||
            status.state == 'Z' || strcmp(status.name, postmaster.name) != 0 ||
            live_has_slot(live, status.inner_pid))
            g_array_remove_index(pids, i);
    }
}

GArray *live_uncovered(const struct live *live)
{
    GArray *pids = proc_children(live->server.pid);
    keep_uncovered(live, pids);
    /* A process is also without one for a moment at its birth and at its end. */
    for (int tries = 0; pids->len && tries < SETTLING_TRIES; tries++) {
        g_usleep(SETTLING_US);
        keep_uncovered(live, pids);
    }
    return pids;
}

uint64_t live_unseen_processes(const struct live *live)
{
    g_autoptr(GArray) pids = live->segment->was_attached ? live_uncovered(live) : NULL;
    return MAX(PEEK(live->segment->untracked_processes), pids ? pids->len : 0);
}

uint32_t live_blind_spots(const struct live *live)
{
    g_autofree char *version = LIVE_TEXT(live, library_version);
    return PEEK(live->segment->blind_spots) |
           (strverscmp(version, LOCKSCOPE_VERSION) < 0 ? BLIND_OLDER_LIBRARY : 0);
}

uint32_t live_lock_count(const struct live *live)
{
    uint32_t count = 1;
    while (count < NAME_LIMIT && PEEK(live->segment->locks.hashes[count]))
        count++;
    return count;
}

char *live_name(const struct name_table *table, uint32_t id, uint64_t *tag)
{
    if (id == 0 || id >= NAME_LIMIT || !atomic_load(&table->names[id].complete))
        return NULL;
    if (tag)
        *tag = table->names[id].tag;
    return g_strndup(table->names[id].text, sizeof table->names[id].text);
}

char *live_lock_name(const struct live *live, uint32_t id)
{
    return live_name(&live->segment->locks, id, NULL);
}

bool live_current_wait(const struct live *live, uint32_t index, struct current_wait *wait)
{
    const struct current_wait *shared = &live->segment->spaces[index].slot.wait;
    for (int tries = 0; tries < READ_TRIES && PEEK(live->segment->owners[index]); tries++) {
        uint32_t sequence = atomic_load_explicit(&shared->sequence, memory_order_acquire);
        if (shared->state == WAIT_NONE)
            return false;
        memcpy(wait, shared, sizeof *wait);
        atomic_thread_fence(memory_order_acquire);
        if (sequence % 2 == 0 && sequence == PEEK(shared->sequence))
            return (wait->state == WAIT_OPEN || wait->state == WAIT_PARKED) &&
                   wait->context.lock < NAME_LIMIT && wait->stack.depth <= STACK_DEPTH_LIMIT &&
                   times_are_possible(&wait->times, now_ns());
    }
    return false;
}

bool times_are_possible(const struct wait_times *times, uint64_t now)
{
    return times->start_ns <= now && times->wait_ns <= now && times->sleep_ns <= now &&
           times->woken_ns <= now && times->last_woken_ns <= now && times->was_queued <= 1;
}
