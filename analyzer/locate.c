#include "analyzer/locate.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/events.h"
#include "common/fail.h"

#define DEEPEST_LEVEL 8
#define METADATA_PACKET_MAGIC 0x75d11d57
#define NAME_A_TRACE HINT "name the directory that `pg_lockscope record` made"

static bool fail_to_open(GError **error, const char *path, int cause)
{
    if (cause == EACCES)
        return fail(error,
                    "no permission to read %s" HINT
                    "run as its owner or as root, or have its owner share it",
                    path);
    return fail(error, "%s" NAME_A_TRACE, g_strerror(cause));
}

static char *metadata_in(const char *directory)
{
    return g_build_filename(directory, "metadata", NULL);
}

static bool holds_metadata(const char *directory)
{
    g_autofree char *metadata = metadata_in(directory);
    return g_file_test(metadata, G_FILE_TEST_IS_REGULAR);
}

/* Calls `visit` on what lies at and below `path`, without following links, until it fails. */
static bool walk(const char *path, bool (*visit)(const FTSENT *, char **found, GError **error),
                 char **found, GError **error)
{
    FTS *tree =
        fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!tree)
        return fail_to_open(error, path, errno);
    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(tree));) {
        if (entry->fts_level == DEEPEST_LEVEL)
            fts_set(tree, entry, FTS_SKIP);
        ok = entry->fts_errno ? fail_to_open(error, entry->fts_path, entry->fts_errno)
                              : visit(entry, found, error);
    }
    fts_close(tree);
    return ok;
}

static bool note_trace(const FTSENT *entry, char **found, GError **error)
{
    if (entry->fts_level == 0 && !S_ISDIR(entry->fts_statp->st_mode))
        return fail(error, "it is not a directory" NAME_A_TRACE);
    if (entry->fts_info != FTS_D || !holds_metadata(entry->fts_path))
        return true;
    if (*found)
        return fail(error, "it holds more than one trace" HINT "name one of them, such as %s",
                    *found);
    *found = g_strdup(entry->fts_path);
    return true;
}

/* libbabeltrace2 would call an unreadable file damaged, and wait for ever on a named pipe. */
static bool check_file(const FTSENT *entry, G_GNUC_UNUSED char **found, GError **error)
{
    struct stat status;
    if (stat(entry->fts_path, &status) != 0 ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return fail_damaged(error, "%s is not a file", entry->fts_path);
    return access(entry->fts_path, R_OK) == 0 || fail_to_open(error, entry->fts_path, errno);
}

/*
 * libbabeltrace2 2.0 never returns from a metadata packet that is cut short. LTTng writes these
 * packets in its host's byte order, and each starts with this header.
 */
static bool check_metadata(const char *directory, GError **error)
{
    struct {
        uint32_t magic, uuid[4], checksum, content_bits, packet_bits;
    } header;
    g_autofree char *path = metadata_in(directory);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (!file)
        return false;
    size_t size = g_mapped_file_get_length(file);
    for (size_t at = 0; at + sizeof header <= size; at += header.packet_bits / 8) {
        memcpy(&header, g_mapped_file_get_contents(file) + at, sizeof header);
        if (header.magic != METADATA_PACKET_MAGIC)
            break;
        if (header.packet_bits / 8 < sizeof header || header.content_bits / 8 > size - at)
            return fail_damaged(error, "its metadata is cut short");
    }
    return true;
}

char *locate_ctf(const char *path, GError **error)
{
    g_autofree char *found = NULL;
    if (!walk(path, note_trace, &found, error))
        return NULL;
    if (!found) {
        fail(error, "it holds no trace (no CTF metadata file)" NAME_A_TRACE);
        return NULL;
    }
    return walk(found, check_file, NULL, error) && check_metadata(found, error)
               ? g_steal_pointer(&found)
               : NULL;
}
