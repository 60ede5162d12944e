#include "preload/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/abi/ring.h"

/* Where address space is limited, we take one part in this many. */
#define ADDRESS_SPACE_SHARE 32

static struct slot private_slot;
static struct controls stock_controls = {.deadline_ns = UINT64_MAX};
struct process self;

static uint32_t slot_count;

const char *reason(const char *format, ...)
{
    static char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return text;
}

int memfd_make(const char *name)
{
    int lowest = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* If the server was started with stderr closed, its log must not land in the file. */
    int file = lowest < 0 || fchmod(lowest, S_IRUSR | S_IWUSR) != 0
                   ? -1
                   : fcntl(lowest, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int cause = errno;
    close(lowest);
    errno = cause;
    return file;
}

int memfd_of_parent(const char *name, int access)
{
    char path[64], wanted[64], target[sizeof wanted];
    snprintf(path, sizeof path, "/proc/%d/fd", getppid());
    int length = snprintf(wanted, sizeof wanted, "/memfd:%s (deleted)", name), found = -1;
    DIR *files = opendir(path);
    for (const struct dirent *file; files && found < 0 && (file = readdir(files));)
        if (readlinkat(dirfd(files), file->d_name, target, sizeof target) == length &&
            memcmp(target, wanted, length) == 0)
            found = openat(dirfd(files), file->d_name, access | O_CLOEXEC);
    if (files)
        closedir(files);
    return found;
}

static size_t slots_within(int resource, size_t share)
{
    struct rlimit limit;
    size_t bytes = getrlimit(resource, &limit) == 0 ? limit.rlim_cur / share : 0;
    return bytes > segment_bytes(0) ? (bytes - segment_bytes(0)) / sizeof(struct slot_space) : 0;
}

static uint32_t wanted_slot_count(void)
{
    const char *text = getenv("PG_LOCKSCOPE_SLOTS");
    long asked = text ? strtol(text, NULL, 10) : 0;
    size_t count = asked > 0 && asked < SLOT_LIMIT ? asked : SLOT_LIMIT;
    /* Growing a file past its limit would not fail, but kill the server with SIGXFSZ. */
    const size_t limits[] = {slots_within(RLIMIT_FSIZE, 1),
                             slots_within(RLIMIT_AS, ADDRESS_SPACE_SHARE)};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        count = limits[i] < count ? limits[i] : count;
    return count;
}

static bool map_segment(void)
{
    self.segment = segment_map(self.segment_file, segment_bytes(slot_count));
    return self.segment;
}

const char *segment_join(void)
{
    struct stat file;
    self.segment_file = memfd_of_parent(SEGMENT_NAME, O_RDWR);
    if (self.segment_file >= 0 && fstat(self.segment_file, &file) == 0) {
        slot_count = (file.st_size - segment_bytes(0)) / sizeof(struct slot_space);
        if (slot_count <= SLOT_LIMIT && segment_bytes(slot_count) == (size_t)file.st_size &&
            map_segment())
            return NULL;
    }
    close(self.segment_file);
    return "cannot reach the postmaster's segment";
}

const char *segment_create(void)
{
    slot_count = wanted_slot_count();
    size_t bytes = segment_bytes(slot_count);
    if (slot_count == 0)
        return "the limit on file size or address space leaves no room for the shared segment";

    self.segment_file = memfd_make(SEGMENT_NAME);
    bool is_made =
        self.segment_file >= 0 && ftruncate(self.segment_file, (off_t)bytes) == 0 &&
        fcntl(self.segment_file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
        fallocate(self.segment_file, 0, 0, (off_t)segment_bytes(0)) == 0 && map_segment();
    if (!is_made) {
        int cause = errno;
        close(self.segment_file);
        return reason("cannot create the shared segment: %s", strerror(cause));
    }
    self.segment->format = SEGMENT_FORMAT;
    self.segment->slot_count = slot_count;
    strcpy(self.segment->library_version, LOCKSCOPE_VERSION);
    memcpy(self.segment->magic, SEGMENT_MAGIC, sizeof self.segment->magic);
    return NULL;
}

void process_free_slot_of(pid_t pid)
{
    uint32_t allocated = PEEK(self.segment->slots_allocated);
    /* One more, for a process that was killed between its claim and the allocation. */
    for (uint32_t index = 0; index <= allocated && index < slot_count; index++)
        if (PEEK(self.segment->owners[index]) == pid)
            atomic_store(&self.segment->owners[index], 0);
}

static bool allocate_slot(uint32_t index)
{
    struct segment *segment = self.segment;
    uint32_t allocated = PEEK(segment->slots_allocated);
    if (index < allocated)
        return true;
    /* From `allocated` on: the owners of the slots between may not have got this far yet. */
    for (uint32_t each = allocated; each <= index; each++)
        if (fallocate(self.segment_file, 0, (off_t)segment_bytes(each), sizeof(struct slot)) != 0)
            return false;
    while (allocated <= index &&
           !atomic_compare_exchange_weak(&segment->slots_allocated, &allocated, index + 1)) {
    }
    return true;
}

/* The lowest free one, so that few slots ever take memory. */
static struct slot_space *claim_slot(void)
{
    struct segment *segment = self.segment;
    for (uint32_t index = 0; index < slot_count; index++) {
        int32_t nobody = 0;
        if (PEEK(segment->owners[index]) != nobody ||
            !atomic_compare_exchange_strong(&segment->owners[index], &nobody, self.pid))
            continue;
        if (allocate_slot(index))
            return &segment->spaces[index];
        atomic_store(&segment->owners[index], 0);
        break;
    }
    return NULL;
}

static void use_slot(struct slot_space *space)
{
    self.space = space;
    self.slot = space ? &space->slot : &private_slot;
    self.controls = space ? &self.segment->controls : &stock_controls;
    self.gate.held = &self.slot->held;
    self.gate.strategies = self.controls->in_force;
    self.gate.acquiring = NULL;
    held_locks_clear(self.gate.held);
}

void process_drop_parent_slot(void)
{
    self.pid = getpid();
    self.main_thread = pthread_self();
    use_slot(NULL);
}

void process_enter(void)
{
    process_drop_parent_slot();
    use_slot(claim_slot());
    POKE(self.slot->backend_type, 0);
    POKE(self.slot->session_state, SESSION_UNREPORTED);
    POKE(self.slot->wait_class, CLASS_NONE);
    POKE(self.slot->releasing_since_ns, 0);
    if (!self.space)
        atomic_fetch_add(&self.segment->untracked_processes, 1);
    else if (recording_in_force())
        ring_allocate(self.segment_file, self.segment, self.space);
}

void process_leave(void)
{
    struct slot_space *space = self.space;
    if (!space)
        return;
    held_locks_clear(&space->slot.held);
    use_slot(NULL);
    atomic_store(&self.segment->owners[space - self.segment->spaces], 0);
}
