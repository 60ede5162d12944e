#include "analyzer/read/salvage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "common/fail.h"

#define PACKET_MAGIC 0xc1fc1fc1

/* As LTTng writes it, in its host's byte order. */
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
        /* One byte short, so that reading stops here: other files need this one's definitions. */
        if (content > (off_t)sizeof header)
            cut = (struct cut){.last_at = at, .size = at + content - 1, .header = header};
        at += (off_t)(header.packet_bits / 8);
    }
    cut.is_found = at > size;
    return cut;
}

static bool write_mended(int file, struct cut cut, const char *path)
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

/* Without a copy to fill, only tells whether no file is cut. */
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
        g_autofree char *twin = copy ? g_build_filename(copy, name, NULL) : NULL;
        if (cut.is_found || index_goes_beyond(directory, name, size))
            ok = twin && write_mended(file, cut, twin);
        else if (twin)
            ok = symlink(path, twin) == 0;
        close(file);
    }
    return ok;
}

bool salvage_copy(const char *directory, char **copy, GError **error)
{
    *copy = NULL;
    if (visit_files(directory, NULL))
        return true;
    *copy = g_dir_make_tmp("pg_lockscope-salvage-XXXXXX", NULL);
    if (*copy && visit_files(directory, *copy))
        return true;
    fail(error,
         "it is cut short, and a mended copy cannot be written: %s" HINT
         "set TMPDIR to a directory with room",
         g_strerror(errno));
    g_clear_pointer(copy, salvage_remove);
    return false;
}

void salvage_remove(char *copy)
{
    g_autoptr(GDir) files = g_dir_open(copy, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(copy, name, NULL);
        unlink(path);
    }
    rmdir(copy);
    g_free(copy);
}
