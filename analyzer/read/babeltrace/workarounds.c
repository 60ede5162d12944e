#include "analyzer/read/babeltrace/workarounds.h"

#include <babeltrace2/babeltrace.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "analyzer/read/locate.h"
#include "common/fail.h"

#define PIPE_BUFFER_BYTES 65536
#define PIPE_CAPACITY_BYTES (1 << 20)
#define DECODER_MEMORY_BYTES (512u << 20)
#define DATA_SIZE_LABEL "\nVmData:"
#define STALL_CPU_SECONDS 10
#define BATCHES_PER_TIMER_RESET 1024

#define METADATA_PACKET_MAGIC 0x75d11d57
#define PACKET_MAGIC 0xc1fc1fc1
#define JSON_RECORD_SEPARATOR '\x1e'

static FILE *open_buffered(int descriptor, const char *mode, char *buffer)
{
    FILE *pipe = fdopen(descriptor, mode);
    if (!pipe)
        g_error("out of memory");
    setvbuf(pipe, buffer, _IOFBF, PIPE_BUFFER_BYTES);
    return pipe;
}

/* RLIMIT_DATA also counts the heap that the child has inherited, so the limit is on top of that. */
static void limit_memory(void)
{
#ifndef __SANITIZE_ADDRESS__
    g_autofree char *status = NULL;
    g_file_get_contents("/proc/self/status", &status, NULL, NULL);
    const char *line = status ? strstr(status, DATA_SIZE_LABEL) : NULL;
    struct rlimit limit;
    if (!line || getrlimit(RLIMIT_DATA, &limit) != 0)
        return;
    rlim_t inherited_bytes = g_ascii_strtoull(line + strlen(DATA_SIZE_LABEL), NULL, 10) * 1024;
    limit.rlim_cur = MIN(limit.rlim_cur, inherited_bytes + DECODER_MEMORY_BYTES);
    setrlimit(RLIMIT_DATA, &limit);
#endif
}

/* When the timer runs out, SIGPROF ends the process. */
void decoder_note_progress(void)
{
    static uint64_t batches;
    if (batches++ % BATCHES_PER_TIMER_RESET == 0)
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = STALL_CPU_SECONDS}, NULL);
}

static G_NORETURN void run_decoder(decode_function *decode, const void *source, FILE *pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, 0);
    limit_memory();
    decoder_note_progress();
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);

    GError *error = NULL;
    struct event last = {.type = EVENT_END};
    if (!decode(source, pipe, &error))
        last = (struct event){.type = EVENT_FAILURE, .failure = {error->message, error->code}};
    event_send(pipe, &last);
    fclose(pipe);
    _exit(EXIT_SUCCESS);
}

bool decoder_start(struct decoder_process *process, decode_function *decode, const void *source,
                   GError **error)
{
    *process = (struct decoder_process){0};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot make a pipe: %s", g_strerror(errno));
    /* A large pipe lets the child go on while the parent divides a batch of waits. */
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_CAPACITY_BYTES);
    process->buffer = g_malloc(PIPE_BUFFER_BYTES);
    if (child_fork(&process->child, NULL, error) == 0) {
        close(ends[0]);
        run_decoder(decode, source, open_buffered(ends[1], "w", process->buffer));
    }
    close(ends[1]);
    process->pipe = open_buffered(ends[0], "r", process->buffer);
    return process->child.pid;
}

/* Whether the system would refuse a decoder the memory that we allow it. */
static bool is_memory_short(void)
{
    void *memory = mmap(NULL, DECODER_MEMORY_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED)
        munmap(memory, DECODER_MEMORY_BYTES);
    return memory == MAP_FAILED;
}

/* Waits for the child to end. SIGKILL came from outside, as damage causes other signals. */
static bool was_killed(struct decoder_process *process)
{
    child_await(&process->child, NO_TIME_LIMIT);
    return WIFSIGNALED(process->child.status) && WTERMSIG(process->child.status) == SIGKILL;
}

bool decoder_next(struct decoder_process *process, struct event *event, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (event_receive(process->pipe, event, &process->storage)) {
        if (event->type != EVENT_FAILURE)
            return true;
        fail(&cause, "%s", event->failure.message);
        cause->code = (int)event->failure.code;
    } else if (feof(process->pipe) && was_killed(process)) {
        return fail(error, "the process that decodes it was killed" HINT
                           "the system may be out of memory: see the kernel's log");
    } else {
        fail_damaged(&cause, "libbabeltrace2 gave up on it");
    }
    g_autofree char *damage = damage_reason(cause);
    if ((damage || cause->code == FAILURE_NO_PLUGIN) && is_memory_short())
        return fail(error,
                    "libbabeltrace2 failed, and may have run out of memory" HINT
                    "leave it %u MB: free some memory, or raise `ulimit -v` and `ulimit -d`",
                    DECODER_MEMORY_BYTES >> 20);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

void decoder_stop(struct decoder_process *process)
{
    child_kill(&process->child);
    g_clear_pointer(&process->pipe, fclose);
    g_free(process->buffer);
    event_storage_free(&process->storage);
    *process = (struct decoder_process){0};
}

const char *string_field_value(const bt_field *field)
{
    return bt_field_string_get_length(field) ? bt_field_string_get_value(field) : "";
}

static bool check_file(const FTSENT *entry, G_GNUC_UNUSED void *data, GError **error)
{
    struct stat status;
    if (stat(entry->fts_path, &status) != 0 ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return fail_damaged(error, "%s is not a file", entry->fts_path);
    return access(entry->fts_path, R_OK) == 0 || fail_to_open(error, entry->fts_path, errno);
}

/* LTTng writes metadata in packets, in its host's byte order. Each starts with this. */
struct __attribute__((packed)) metadata_header {
    uint32_t magic, uuid[4], checksum, content_bits, packet_bits;
    uint8_t compression, encryption, checksum_scheme, ctf_major, ctf_minor;
};

/* CTF 2 metadata is a series of JSON records, either bare or in packets. */
static bool is_ctf_2(const char *metadata, size_t size)
{
    struct metadata_header header = {0};
    if (size < sizeof header)
        return false;
    memcpy(&header, metadata, sizeof header);
    return header.magic == METADATA_PACKET_MAGIC ? header.ctf_major == 2
                                                 : *metadata == JSON_RECORD_SEPARATOR;
}

static bool check_metadata(const char *directory, GError **error)
{
    struct metadata_header header;
    g_autofree char *path = g_build_filename(directory, "metadata", NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (!file)
        return false;
    size_t size = g_mapped_file_get_length(file);
    if (is_ctf_2(g_mapped_file_get_contents(file), size))
        return fail(error, "it is in the format CTF 2, and pg_lockscope reads only CTF 1.8" HINT
                           "name a directory that `pg_lockscope record` made, "
                           "or read this one with babeltrace2 2.1 or later");
    size_t sizes_end = offsetof(struct metadata_header, compression);
    for (size_t at = 0; at + sizes_end <= size; at += header.packet_bits / 8) {
        memcpy(&header, g_mapped_file_get_contents(file) + at, sizes_end);
        if (header.magic != METADATA_PACKET_MAGIC)
            break;
        if (header.packet_bits / 8 < sizeof header || header.content_bits / 8 > size - at)
            return fail_damaged(error, "its metadata is cut short");
    }
    return true;
}

bool ctf_files_check(const char *directory, GError **error)
{
    return walk_files(directory, check_file, NULL, error) && check_metadata(directory, error);
}

/* Each packet of events starts with this, in the writer's byte order. */
struct __attribute__((packed)) packet_header {
    uint32_t magic, uuid[4], stream;
    uint64_t instance, begin, end, content_bits, packet_bits, number, discarded;
    uint32_t cpu;
};

struct cut {
    bool is_found;
    off_t last_at, size;         /* the last packet that can be read, and where it is to end */
    struct packet_header header; /* of that packet */
};

/* A cut between two packets shows only in LTTng's index, whose numbers are big-endian. */
static bool index_goes_beyond(const char *directory, const char *name, off_t size)
{
    struct {
        uint32_t magic, major, minor, entry_bytes;
    } header;
    uint64_t last_offset;
    g_autofree char *path = g_strdup_printf("%s/index/%s.idx", directory, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    off_t entries_bytes = lseek(file, 0, SEEK_END) - (off_t)sizeof header;
    bool goes_beyond = false;
    if (pread(file, &header, sizeof header, 0) == sizeof header && header.entry_bytes) {
        off_t entry_bytes = GUINT32_FROM_BE(header.entry_bytes);
        off_t last = entries_bytes / entry_bytes - 1;
        goes_beyond = last >= 0 &&
                      pread(file, &last_offset, sizeof last_offset,
                            (off_t)sizeof header + last * entry_bytes) == sizeof last_offset &&
                      GUINT64_FROM_BE(last_offset) >= (uint64_t)size;
    }
    close(file);
    return goes_beyond;
}

static struct cut find_cut(int file, off_t size)
{
    struct cut cut = {0};
    off_t at = 0;
    struct packet_header header;
    while (at < size) {
        header = (struct packet_header){0};
        ssize_t length = pread(file, &header, sizeof header, at);
        if (header.magic != PACKET_MAGIC || length != sizeof header ||
            header.content_bits > header.packet_bits || header.packet_bits / 8 < sizeof header) {
            cut.is_found = at > 0 || header.magic == PACKET_MAGIC;
            return cut;
        }
        off_t content = (off_t)MIN(header.content_bits / 8, (uint64_t)(size - at));
        /*
         * One byte short, so that the library fails here. If it went on with the other files,
         * their events would refer to definitions that were cut off.
         */
        if (content > (off_t)sizeof header)
            cut = (struct cut){.last_at = at, .size = at + content - 1, .header = header};
        at += (off_t)(header.packet_bits / 8);
    }
    cut.is_found = at > size;
    return cut;
}

static bool write_repaired(int file, struct cut cut, const char *path)
{
    if (!cut.size)
        return true;
    int copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    off_t at = 0;
    while (at < cut.size && sendfile(copy, file, &at, cut.size - at) > 0)
        continue;
    cut.header.content_bits = cut.header.packet_bits = (cut.size - cut.last_at) * 8;
    bool ok = at == cut.size &&
              pwrite(copy, &cut.header, sizeof cut.header, cut.last_at) == sizeof cut.header;
    return close(copy) == 0 && ok;
}

/* Fills `copy` with repaired files and links to whole ones. If it is NULL, fails on any cut. */
static bool visit_files(const char *directory, const char *copy)
{
    g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
    bool ok = true;
    for (const char *name; ok && files && (name = g_dir_read_name(files));) {
        g_autofree char *relative = g_build_filename(directory, name, NULL);
        g_autofree char *path = g_canonicalize_filename(relative, NULL);
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        int file = open(path, O_RDONLY | O_CLOEXEC);
        off_t size = lseek(file, 0, SEEK_END);
        struct cut cut = find_cut(file, size);
        g_autofree char *target = copy ? g_build_filename(copy, name, NULL) : NULL;
        if (cut.is_found || index_goes_beyond(directory, name, size))
            ok = target && write_repaired(file, cut, target);
        else if (target)
            ok = symlink(path, target) == 0;
        close(file);
    }
    return ok;
}

bool repaired_copy_make(const char *directory, char **copy, GError **error)
{
    *copy = NULL;
    if (visit_files(directory, NULL))
        return true;
    *copy = g_dir_make_tmp("pg_lockscope-salvage-XXXXXX", NULL);
    if (*copy && visit_files(directory, *copy))
        return true;
    fail(error,
         "it is cut short, and a repaired copy cannot be written: %s" HINT
         "set TMPDIR to a directory with room",
         g_strerror(errno));
    g_clear_pointer(copy, repaired_copy_remove);
    return false;
}

void repaired_copy_remove(char *copy)
{
    g_autoptr(GDir) files = g_dir_open(copy, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(copy, name, NULL);
        unlink(path);
    }
    rmdir(copy);
    g_free(copy);
}
