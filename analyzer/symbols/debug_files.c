#include "analyzer/symbols/debug_files.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <gelf.h>
#include <stdio.h>
#include <unistd.h>

#include "analyzer/symbols/symbol_table.h"
#include "common/fail.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug/.build-id"
#define MOST_DIRECTORY_ENTRIES 100000
#define OPEN_DIRECTORIES 16
#define SHORTEST_BUILD_ID_DIGITS 8
#define LONGEST_BUILD_ID_DIGITS 128

static GHashTable *paths_by_build_id; /* of the user's directories */
static size_t entries_seen;
static bool has_matched_directory;

static bool has_section(Elf *elf, const char *wanted)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header.sh_name), wanted) == 0)
            return true;
    return false;
}

static void close_file(struct debug_file *file)
{
    elf_end(file->elf);
    close(file->descriptor);
    g_free(file);
}
typedef struct debug_file DebugFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugFile, close_file)

/* Takes the descriptor, which may be negative. NULL unless it is ELF with DWARF or symbols. */
static struct debug_file *open_file(int descriptor)
{
    if (descriptor < 0)
        return NULL;
    elf_version(EV_CURRENT);
    g_autoptr(DebugFile) file = g_new(struct debug_file, 1);
    file->descriptor = descriptor;
    file->elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    /* A file that several debug files share may hold nothing but their strings. */
    file->has_dwarf = has_section(file->elf, ".debug_info") || has_section(file->elf, ".debug_str");
    return file->has_dwarf || has_section(file->elf, ".symtab") ? g_steal_pointer(&file) : NULL;
}

static int open_regular(const char *path)
{
    return path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC)
                                                             : -1;
}

static char *build_id_of(const struct debug_file *file)
{
    const void *bytes = NULL;
    ssize_t length = dwelf_elf_gnu_build_id(file->elf, &bytes);
    return build_id_text(bytes, length);
}

/* A file of another build would give wrong names, so every file that is used is checked here. */
static struct debug_file *open_matching(int descriptor, const char *build_id)
{
    g_autoptr(DebugFile) file = open_file(descriptor);
    g_autofree char *found = file ? build_id_of(file) : NULL;
    return g_strcmp0(found, build_id) == 0 ? g_steal_pointer(&file) : NULL;
}

static int index_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                       G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    g_autoptr(DebugFile) file = open_file(open_regular(path));
    g_autofree char *build_id = file ? build_id_of(file) : NULL;
    if (build_id && (file->has_dwarf || !g_hash_table_contains(paths_by_build_id, build_id)))
        g_hash_table_insert(paths_by_build_id, g_steal_pointer(&build_id), g_strdup(path));
    return ++entries_seen > MOST_DIRECTORY_ENTRIES;
}

bool debug_files_search(char **directories, GError **error)
{
    for (char **directory = directories; directory && *directory; directory++) {
        if (!paths_by_build_id)
            paths_by_build_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        int outcome =
            access(*directory, R_OK) ?: nftw(*directory, index_entry, OPEN_DIRECTORIES, 0);
        if (outcome < 0)
            return fail(error,
                        "cannot read \"%s\": %s" HINT "give --debug-dir a directory of debug files",
                        *directory, g_strerror(errno));
        if (outcome > 0)
            return fail(error,
                        "there are over %d files to search in \"%s\"" HINT
                        "give --debug-dir the part of it that has the debug files",
                        MOST_DIRECTORY_ENTRIES, *directory);
    }
    return true;
}

void debug_files_warn_if_unused(void)
{
    if (paths_by_build_id && !has_matched_directory)
        fputs("pg_lockscope: note: no debug file under --debug-dir has a build id that is in the "
              "trace.\n",
              stderr);
}

#define LOADED(library, function) ((__typeof__(function) *)dlsym(library, #function))

/* libdebuginfod is loaded on demand: with libcurl and TLS, it would slow every command's start. */
static int download(const char *build_id)
{
    static bool has_given_up;
    const char *servers = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || !*servers || has_given_up)
        return -1;
    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
    debuginfod_client *client = library ? LOADED(library, debuginfod_begin)() : NULL;
    int descriptor = -ELIBACC;
    if (client) {
        descriptor = LOADED(library, debuginfod_find_debuginfo)(
            client, (const unsigned char *)build_id, 0, NULL);
        LOADED(library, debuginfod_end)(client);
    }
    /* A server that does not answer would cost its whole timeout for each file. */
    has_given_up = descriptor < 0 && descriptor != -ENOENT;
    if (has_given_up)
        fprintf(stderr, "pg_lockscope: note: going on without debuginfod: %s\n",
                client ? g_strerror(-descriptor) : "cannot load " DEBUGINFOD_SONAME);
    return descriptor;
}

const struct debug_file *debug_file_find(const char *build_id, const char *also_at)
{
    size_t digits = strspn(build_id, "0123456789abcdef");
    if (build_id[digits] || digits < SHORTEST_BUILD_ID_DIGITS || digits > LONGEST_BUILD_ID_DIGITS)
        return NULL;
    const char *chosen =
        paths_by_build_id ? g_hash_table_lookup(paths_by_build_id, build_id) : NULL;
    has_matched_directory |= chosen != NULL;
    g_autofree char *installed =
        g_strdup_printf(SYSTEM_DIRECTORY "/%.2s/%s.debug", build_id, build_id + 2);
    return open_matching(open_regular(chosen), build_id)
               ?: open_matching(open_regular(installed), build_id)
               ?: open_matching(open_regular(also_at), build_id)
               ?: open_matching(download(build_id), build_id);
}
