#include "common/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fail.h"

static bool fail_to_write(GError **error, const char *path, int cause)
{
    if (cause == EEXIST)
        return fail(error, "\"%s\" already exists" HINT "remove it, or give -o another name", path);
    return fail(error, "cannot write \"%s\": %s" HINT "give -o another place", path,
                g_strerror(cause));
}

bool output_check(const char *path, GError **error)
{
    struct stat status;
    if (lstat(path, &status) == 0)
        return fail_to_write(error, path, EEXIST);
    g_autofree char *directory = g_path_get_dirname(path);
    return access(directory, W_OK) == 0 || fail_to_write(error, path, errno);
}

FILE *output_create(const char *path, GError **error)
{
    /* As private as the trace, whose statements and names it shows. */
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    FILE *out = file < 0 ? NULL : fdopen(file, "w");
    if (!out)
        fail_to_write(error, path, errno);
    return out;
}

bool output_close(FILE *out, const char *path, GError **error)
{
    bool has_failed = ferror(out);
    if (fclose(out) == 0 && !has_failed)
        return true;
    fail_to_write(error, path, errno);
    unlink(path);
    return false;
}
