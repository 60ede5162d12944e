#include "common/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fail.h"
#include "common/text.h"

const struct format_name text_or_json[] = {{"text", ".txt"}, {"json", NULL}, {0}};

const char *output_format_list(const struct format_name formats[])
{
    g_autoptr(GString) list = g_string_new(formats[0].name);
    for (size_t i = 1; formats[i].name; i++)
        g_string_append_printf(list, ", %s", formats[i].name);
    return g_intern_string(list->str);
}

int output_choose_format(const struct format_name formats[], const char *name, const char *path,
                         GError **error)
{
    g_autofree char *file = g_path_get_basename(path && !name ? path : "-");
    g_autofree char *lower = g_ascii_strdown(file, -1);
    const char *dot = strrchr(file + 1, '.');
    if (!name && !dot)
        return 0;
    /* Suffixes first, as ".perfetto.json" is not to mean json. */
    for (int i = 0; formats[i].name; i++) {
        const char *suffix = formats[i].suffix;
        if (suffix && (name ? text_same_name(name, suffix + 1) : g_str_has_suffix(lower, suffix)))
            return i;
    }
    for (int i = 0; formats[i].name; i++)
        if (text_same_name(name ?: dot + 1, formats[i].name))
            return i;
    if (name)
        fail(error, "unknown format \"%.60s\"" HINT "choose from %s", name,
             output_format_list(formats));
    else
        fail(error, "the extension \"%.60s\" is not a format" HINT "add --format with one of %s",
             dot, output_format_list(formats));
    return -1;
}

static bool fail_to_write(GError **error, const char *path, int cause)
{
    if (cause == EEXIST)
        return fail(error, "\"%s\" already exists" HINT "remove it, or give -o another name", path);
    return fail(error, "cannot write \"%s\": %s" HINT "give -o another place", path,
                g_strerror(cause));
}

bool output_check(const char *path, GError **error)
{
    if (!path)
        return true;
    struct stat status;
    if (lstat(path, &status) == 0)
        return fail_to_write(error, path, EEXIST);
    g_autofree char *directory = g_path_get_dirname(path);
    return access(directory, W_OK) == 0 || fail_to_write(error, path, errno);
}

FILE *output_open(const char *path, GError **error)
{
    if (!path)
        return stdout;
    /* Only its owner may read it, as with a trace: it shows statements and names. */
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    FILE *out = file < 0 ? NULL : fdopen(file, "w");
    if (!out)
        fail_to_write(error, path, errno);
    return out;
}

bool output_close(FILE *out, const char *path, GError **error)
{
    if (!path)
        return true;
    bool has_failed = ferror(out);
    if (fclose(out) == 0 && !has_failed)
        return true;
    fail_to_write(error, path, errno);
    unlink(path);
    return false;
}
