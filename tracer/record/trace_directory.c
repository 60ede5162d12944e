#include "tracer/record/trace_directory.h"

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

#define NEARLY_FULL_BYTES (UINT64_C(128) << 20)
#define FULL_BYTES (UINT64_C(1) << 20)
#define DEPTH_LIMIT 12
#define ELSEWHERE_HINT HINT "choose another place with -o"

struct entry {
    int parent, file;
    const char *name;
    struct stat status;
};

typedef void visitor(const struct entry *entry, void *state);

/*
 * A user can move another user's directory here without the right to enter it. Root must not enter
 * such a directory on that user's behalf.
 */
static bool may_enter(const struct entry *entry)
{
    struct stat parent;
    return S_ISDIR(entry->status.st_mode) &&
           fstatat(entry->parent, "", &parent, AT_EMPTY_PATH) == 0 &&
           (parent.st_uid == geteuid() || parent.st_uid == entry->status.st_uid);
}

/* The server's user can write here, so root uses descriptors and follows no symbolic link. */
static void walk(int directory, visitor *visit, void *state, int levels)
{
    DIR *entries = fdopendir(openat(directory, ".", O_RDONLY | O_CLOEXEC));
    for (const struct dirent *found; entries && (found = readdir(entries));) {
        if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
            continue;
        struct entry entry = {.parent = directory, .name = found->d_name};
        entry.file = openat(directory, entry.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (entry.file >= 0 && fstat(entry.file, &entry.status) == 0) {
            if (levels > 1 && may_enter(&entry))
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
            fail(error, "cannot create %s: %s" ELSEWHERE_HINT, path, g_strerror(errno));
        return -1;
    }
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0)
        fail(error, "cannot open %s: %s" ELSEWHERE_HINT, path, g_strerror(errno));
    return directory;
}

int trace_directory_open_staging(int directory, const struct server *server, GError **error)
{
    if (geteuid() == server->uid)
        return directory;
    /* Someone who can write to the parent directory may have replaced the trace's since mkdir. */
    struct stat status;
    if (fstat(directory, &status) != 0 || status.st_uid != geteuid() ||
        status.st_mode & (S_IWGRP | S_IWOTH)) {
        fail(error, "others can write to the trace's directory" ELSEWHERE_HINT);
        return -1;
    }
    int staging = -1;
    if (mkdirat(directory, STAGING_DIRECTORY, S_IRWXU) == 0)
        staging =
            openat(directory, STAGING_DIRECTORY, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (staging >= 0 && fchown(staging, server->uid, server->gid) == 0)
        return staging;
    fail(error, "cannot let the server's user write the trace: %s" ELSEWHERE_HINT,
         g_strerror(errno));
    close(staging);
    return -1;
}

/* On a small disk, the threshold is its size divided by `share`. */
static bool has_less_room(int directory, uint64_t bytes, unsigned share)
{
    struct statvfs disk;
    return fstatvfs(directory, &disk) == 0 && disk.f_blocks &&
           disk.f_bavail < MIN(bytes / disk.f_frsize, disk.f_blocks / share);
}

bool trace_directory_disk_is_nearly_full(int directory)
{
    return has_less_room(directory, NEARLY_FULL_BYTES, 4);
}

bool trace_directory_disk_is_full(int directory)
{
    return has_less_room(directory, FULL_BYTES, 16);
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

struct takeover {
    uid_t server_uid;
    ino_t names; /* the inode of our names file, which each part links to */
    int levels;
};

/* Through /proc, because fchown and fchmod refuse an O_PATH descriptor. */
static bool make_private(int file, mode_t mode)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    return chown(path, geteuid(), getegid()) == 0 && chmod(path, mode) == 0;
}

/*
 * Takes ownership from the top down, so that the server's user can add nothing to a directory that
 * has been checked. Links and special files are removed without being opened.
 */
static void take_entry(const struct entry *entry, void *state)
{
    struct takeover inner = *(struct takeover *)state;
    const struct stat *status = &entry->status;
    bool is_servers = status->st_uid == inner.server_uid;
    if (S_ISDIR(status->st_mode)) {
        if (is_servers && make_private(entry->file, S_IRWXU) && --inner.levels > 0)
            walk(entry->file, take_entry, &inner, 1);
    } else if (is_servers && S_ISREG(status->st_mode) && status->st_nlink == 1) {
        make_private(entry->file, S_IRUSR | S_IWUSR);
    } else if (status->st_ino != inner.names) {
        unlinkat(entry->parent, entry->name, 0);
    }
}

static void move_up(const struct entry *entry, void *directory)
{
    renameat2(entry->parent, entry->name, *(int *)directory, entry->name, RENAME_NOREPLACE);
}

void trace_directory_close_staging(int directory, int staging, const struct server *server)
{
    if (staging == directory || !make_private(staging, S_IRWXU))
        return;
    struct stat names = {0};
    fstatat(directory, SCHEMA_NAMES_FILE, &names, 0);
    walk(staging, take_entry, &(struct takeover){server->uid, names.st_ino, DEPTH_LIMIT}, 1);
    walk(staging, move_up, &directory, 1);
    unlinkat(directory, STAGING_DIRECTORY, AT_REMOVEDIR);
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

struct part_walk {
    int top;
    visitor *visit;
    void *state;
};

static void visit_if_part(const struct entry *entry, void *state)
{
    const struct part_walk *part = state;
    if (!may_enter(entry))
        return;
    if (strcmp(entry->name, "archives") == 0)
        walk(entry->file, part->visit, part->state, 1);
    else if (strcmp(entry->name, STAGING_DIRECTORY) == 0 && entry->parent == part->top)
        walk(entry->file, visit_if_part, state, 1);
    else if (g_str_has_prefix(entry->name, SNAPSHOT_PREFIX))
        part->visit(entry, part->state);
}

static void walk_parts(int directory, visitor *visit, void *state)
{
    walk(directory, visit_if_part, &(struct part_walk){directory, visit, state}, 1);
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
    uid_t owner;
};

static void link_into(const struct entry *entry, void *state)
{
    const struct shared_file *file = state;
    if (entry->status.st_uid != file->owner)
        return;
    unlinkat(entry->file, file->name, 0);
    if (linkat(file->directory, file->name, entry->file, file->name, 0) != 0)
        g_debug("%s will go without %s when it is read alone", entry->name, file->name);
}

void trace_directory_link_into_parts(int directory, const char *name, uid_t owner)
{
    walk_parts(directory, link_into, &(struct shared_file){directory, name, owner});
}
