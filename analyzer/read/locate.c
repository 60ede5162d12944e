#include "analyzer/read/locate.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/model/context.h"
#include "common/fail.h"

#define DEEPEST_LEVEL 12
#define LARGEST_JSON_BYTES 4096
#define NAME_A_TRACE HINT "name the directory that `pg_lockscope record` made"

bool fail_to_open(GError **error, const char *path, int cause)
{
    if (cause == EACCES)
        return fail(error,
                    "no permission to read %s" HINT
                    "run as its owner or as root, or have its owner share it",
                    path);
    return fail(error, "%s" NAME_A_TRACE, g_strerror(cause));
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

bool walk_files(const char *path, file_visitor *visit, void *data, GError **error)
{
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
                         by_name);
    if (!tree)
        return fail_to_open(error, path, errno);
    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(tree));) {
        if (entry->fts_level == DEEPEST_LEVEL)
            fts_set(tree, entry, FTS_SKIP);
        ok = entry->fts_errno ? fail_to_open(error, entry->fts_path, entry->fts_errno)
                              : visit(entry, data, error);
    }
    fts_close(tree);
    return ok;
}

/* The nearest directory that has the file, from the entry up to where the walk began. */
static char *directory_with(const FTSENT *entry, const char *name)
{
    for (const FTSENT *above = entry; above->fts_level >= 0; above = above->fts_parent) {
        g_autofree char *directory = g_strndup(entry->fts_path, above->fts_pathlen);
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&directory);
    }
    return NULL;
}

static json_t *load_small_json(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    struct stat file;
    bool is_small_file =
        stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size <= LARGEST_JSON_BYTES;
    return is_small_file ? json_load_file(path, 0, NULL) : NULL;
}

static struct ending read_ending(const char *directory)
{
    json_auto_t *json = load_small_json(directory, SCHEMA_ENDING_FILE);
    const char *reason;
    json_int_t waits = 0, wait_ns = 0;
    if (json_unpack(json, "{ss s?I s?I}", "reason", &reason, "waits", &waits, "wait_ns",
                    &wait_ns) ||
        waits < 0 || wait_ns < 0)
        return (struct ending){
            .reason = name_intern("of something that cannot be read from its " SCHEMA_ENDING_FILE)};
    return (struct ending){name_intern(reason), waits, wait_ns};
}

static bool read_snapshot_file(const char *directory, struct trace_part *part)
{
    json_auto_t *json = load_small_json(directory, SCHEMA_SNAPSHOT_FILE);
    json_int_t since_ns;
    const char *reason;
    if (json_unpack(json, "{sI ss}", "since_ns", &since_ns, "reason", &reason) || since_ns < 0)
        return false;
    part->since_ns = since_ns;
    part->reason = name_intern(reason);
    return true;
}

bool link_is_misleading(const char *path)
{
    struct stat link, target;
    return lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && link.st_uid != 0 &&
           link.st_uid != geteuid() && stat(path, &target) == 0 && target.st_uid != link.st_uid;
}

static bool add_part(const FTSENT *entry, void *found, GError **error)
{
    if (entry->fts_level == 0 && !S_ISDIR(entry->fts_statp->st_mode))
        return fail(error, "it is not a directory" NAME_A_TRACE);
    if (entry->fts_info == FTS_SL && link_is_misleading(entry->fts_path))
        return fail(error,
                    "%s is another user's link, to a file that is not theirs" HINT "remove it",
                    entry->fts_path);
    g_autofree char *metadata = g_build_filename(entry->fts_path, "metadata", NULL);
    if (entry->fts_info != FTS_D || !g_file_test(metadata, G_FILE_TEST_IS_REGULAR))
        return true;
    struct trace_part *part = g_new0(struct trace_part, 1);
    part->directory = g_strdup(entry->fts_path);
    part->names_directory = directory_with(entry, SCHEMA_NAMES_FILE);
    g_autofree char *snapshot = directory_with(entry, SCHEMA_SNAPSHOT_FILE);
    part->has_damaged_snapshot_file = snapshot && !read_snapshot_file(snapshot, part);
    g_autofree char *ended = directory_with(entry, SCHEMA_ENDING_FILE);
    if (ended)
        part->ending = read_ending(ended);
    g_ptr_array_add(found, part);
    return true;
}

static void part_free(void *data)
{
    struct trace_part *part = data;
    g_free(part->directory);
    g_free(part->names_directory);
    g_free(part);
}

GPtrArray *locate_parts(const char *path, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(part_free);
    bool ok = walk_files(path, add_part, found, error) &&
              (found->len || fail(error, "it holds no trace (no CTF metadata file)" NAME_A_TRACE));
    return ok ? g_steal_pointer(&found) : NULL;
}
