#include "tracer/trace_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fail.h"

#define DEPTH_LIMIT 8

struct entry {
    int parent, file;
    const char *name;
    struct stat status;
};

typedef void visitor(const struct entry *entry, void *state);

/* The server's user can write here, so root goes by descriptors and follows no link. */
static void walk(int directory, visitor *visit, void *state, int depth)
{
    DIR *entries = fdopendir(openat(directory, ".", O_RDONLY | O_CLOEXEC));
    for (const struct dirent *found; entries && (found = readdir(entries));) {
        if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
            continue;
        struct entry entry = {.parent = directory, .name = found->d_name};
        entry.file = openat(directory, entry.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (entry.file >= 0 && fstat(entry.file, &entry.status) == 0) {
            if (S_ISDIR(entry.status.st_mode) && depth < DEPTH_LIMIT)
                walk(entry.file, visit, state, depth + 1);
            visit(&entry, state);
        }
        close(entry.file);
    }
    if (entries)
        closedir(entries);
}

int trace_directory_create(const char *path, const struct server *server, GError **error)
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
    if (directory < 0 || (geteuid() == 0 && fchown(directory, server->uid, server->gid) != 0)) {
        fail(error,
             "cannot let the server's user write to %s: %s" HINT "choose another place with -o",
             path, g_strerror(errno));
        close(directory);
        rmdir(path);
        return -1;
    }
    return directory;
}

static void add_size(const struct entry *entry, void *bytes)
{
    if (S_ISREG(entry->status.st_mode))
        *(uint64_t *)bytes += entry->status.st_size;
}

uint64_t trace_directory_bytes(int directory)
{
    uint64_t bytes = 0;
    walk(directory, add_size, &bytes, 0);
    return bytes;
}

static void take_entry(const struct entry *entry, void *borrower)
{
    const struct stat *status = &entry->status;
    bool is_plain = S_ISDIR(status->st_mode) || (S_ISREG(status->st_mode) && status->st_nlink == 1);
    if (is_plain && status->st_uid == *(uid_t *)borrower &&
        fchownat(entry->file, "", geteuid(), getegid(), AT_EMPTY_PATH) == 0)
        return;
    unlinkat(entry->parent, entry->name, 0);
}

void trace_directory_take_back(int directory, const struct server *server)
{
    uid_t borrower = server->uid;
    if (borrower != geteuid() && fchown(directory, geteuid(), getegid()) == 0 &&
        fchmod(directory, S_IRWXU) == 0)
        walk(directory, take_entry, &borrower, 0);
}

static void remove_entry(const struct entry *entry, void *state)
{
    (void)state;
    unlinkat(entry->parent, entry->name, S_ISDIR(entry->status.st_mode) ? AT_REMOVEDIR : 0);
}

void trace_directory_empty(int directory)
{
    walk(directory, remove_entry, NULL, 0);
}
