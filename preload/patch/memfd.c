#include "preload/patch/memfd.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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
