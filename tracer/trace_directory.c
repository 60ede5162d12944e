#include "tracer/trace_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/fail.h"
#include "tracer/schema.h"

#define DISK_RESERVE_BYTES (UINT64_C(128) << 20)
#define DEPTH_LIMIT 12

struct entry {
    int parent, file;
    const char *name;
    struct stat status;
};

typedef void visitor(const struct entry *entry, void *state);

/* The server's user can write here, so root goes by descriptors and follows no link. */
static void walk(int directory, visitor *visit, void *state, int levels)
{
    DIR *entries = fdopendir(openat(directory, ".", O_RDONLY | O_CLOEXEC));
    for (const struct dirent *found; entries && (found = readdir(entries));) {
        if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
            continue;
        struct entry entry = {.parent = directory, .name = found->d_name};
        entry.file = openat(directory, entry.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (entry.file >= 0 && fstat(entry.file, &entry.status) == 0) {
            if (S_ISDIR(entry.status.st_mode) && levels > 1)
                walk(entry.file, visit, state, levels - 1);
            visit(&entry, state);
        }
        close(entry.file);
    }
    if (entries)
        closedir(entries);
}

int trace_directory_create(const char *path, GError **error)
{
    if (mkdir(path, S_IRWXU) != 0) {
        if (errno == EEXIST)
            fail(error, "%s exists already" HINT "choose another name with -o, or remove it", path);
        else
            fail(error, "cannot create %s: %s" HINT "choose another place with -o", path,
                 g_strerror(errno));
        return -1;
    }
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0)
        fail(error, "cannot open %s: %s" HINT "choose another place with -o", path,
             g_strerror(errno));
    return directory;
}

int trace_directory_lend(int directory, const struct server *server, GError **error)
{
    if (geteuid() == server->uid)
        return directory;
    int lent = -1;
    if (mkdirat(directory, LENT_DIRECTORY, S_IRWXU) == 0)
        lent = openat(directory, LENT_DIRECTORY, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (lent >= 0 && fchown(lent, server->uid, server->gid) == 0)
        return lent;
    fail(error,
         "cannot let the server's user write the trace: %s" HINT "choose another place with -o",
         g_strerror(errno));
    close(lent);
    return -1;
}

bool trace_directory_disk_is_full(int directory)
{
    struct statvfs disk;
    return fstatvfs(directory, &disk) == 0 && disk.f_blocks &&
           disk.f_bavail < MIN(DISK_RESERVE_BYTES / disk.f_frsize, disk.f_blocks / 4);
}

static void add_size(const struct entry *entry, void *bytes)
{
    if (S_ISREG(entry->status.st_mode))
        *(uint64_t *)bytes += entry->status.st_size;
}

uint64_t trace_directory_bytes(int directory)
{
    uint64_t bytes = 0;
    walk(directory, add_size, &bytes, DEPTH_LIMIT);
    return bytes;
}

/* Whatever else the server's user has put here stays as it is, unopened. */
static void take_entry(const struct entry *entry, void *borrower)
{
    const struct stat *status = &entry->status;
    bool is_plain = S_ISDIR(status->st_mode) || (S_ISREG(status->st_mode) && status->st_nlink == 1);
    if (is_plain && status->st_uid == *(uid_t *)borrower &&
        fchownat(entry->file, "", geteuid(), getegid(), AT_EMPTY_PATH) != 0)
        g_debug("%s stays the server's", entry->name);
}

static void move_up(const struct entry *entry, void *directory)
{
    renameat2(entry->parent, entry->name, *(int *)directory, entry->name, RENAME_NOREPLACE);
}

void trace_directory_take_back(int directory, int lent, const struct server *server)
{
    uid_t borrower = server->uid;
    if (lent == directory || fchown(lent, geteuid(), getegid()) != 0 || fchmod(lent, S_IRWXU) != 0)
        return;
    walk(lent, take_entry, &borrower, DEPTH_LIMIT);
    walk(lent, move_up, &directory, 1);
    unlinkat(directory, LENT_DIRECTORY, AT_REMOVEDIR);
}

static void remove_entry(const struct entry *entry, void *state)
{
    (void)state;
    unlinkat(entry->parent, entry->name, S_ISDIR(entry->status.st_mode) ? AT_REMOVEDIR : 0);
}

void trace_directory_empty(int directory)
{
    walk(directory, remove_entry, NULL, DEPTH_LIMIT);
}

struct part_visit {
    int top;
    visitor *visit;
    void *state;
};

static void visit_if_part(const struct entry *entry, void *state)
{
    const struct part_visit *part = state;
    if (!S_ISDIR(entry->status.st_mode))
        return;
    if (strcmp(entry->name, "archives") == 0)
        walk(entry->file, part->visit, part->state, 1);
    else if (strcmp(entry->name, LENT_DIRECTORY) == 0 && entry->parent == part->top)
        walk(entry->file, visit_if_part, state, 1);
    else if (g_str_has_prefix(entry->name, SNAPSHOT_PREFIX))
        part->visit(entry, part->state);
}

static void walk_parts(int directory, visitor *visit, void *state)
{
    walk(directory, visit_if_part, &(struct part_visit){directory, visit, state}, 1);
}

/* The name of either kind of part ends in its number. */
static uint64_t part_number(const struct entry *entry)
{
    const char *dash = strrchr(entry->name, '-');
    return dash ? strtoull(dash + 1, NULL, 10) : 0;
}

struct part_range {
    uint64_t oldest, newest;
};

static void widen_range(const struct entry *entry, void *state)
{
    struct part_range *range = state;
    range->oldest = MIN(range->oldest, part_number(entry));
    range->newest = MAX(range->newest, part_number(entry));
}

static void remove_if_numbered(const struct entry *entry, void *number)
{
    if (part_number(entry) == *(uint64_t *)number) {
        trace_directory_empty(entry->file);
        remove_entry(entry, NULL);
    }
}

void trace_directory_trim(int directory, uint64_t max_bytes)
{
    struct part_range range = {UINT64_MAX, 0};
    walk_parts(directory, widen_range, &range);
    for (; range.oldest < range.newest && trace_directory_bytes(directory) > max_bytes;
         range.oldest++)
        walk_parts(directory, remove_if_numbered, &range.oldest);
}

struct shared_file {
    int directory;
    const char *name;
};

static void link_into(const struct entry *entry, void *state)
{
    const struct shared_file *file = state;
    unlinkat(entry->file, file->name, 0);
    if (linkat(file->directory, file->name, entry->file, file->name, 0) != 0)
        g_debug("%s will go without %s when it is read alone", entry->name, file->name);
}

void trace_directory_share(int directory, const char *name)
{
    walk_parts(directory, link_into, &(struct shared_file){directory, name});
}
