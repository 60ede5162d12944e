#include "analyzer/symbols/debug_names.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "analyzer/symbols/debug_files.h"
#include "analyzer/symbols/symbol_table.h"

/* These limit a search in a damaged file. */
#define MOST_FUNCTIONS 32
#define DEEPEST_SCOPE 128

struct unit_range {
    Dwarf_Addr start, end;
    Dwarf_Die unit;
};

struct debug_names {
    struct symbol_table *symbols; /* may be NULL */
    GArray *unit_ranges;          /* empty without DWARF */
    GHashTable *frames_by_address;
};

/* The functions around an address, outermost first. */
struct inline_chain {
    size_t count;
    Dwarf_Die functions[MOST_FUNCTIONS];
};

/* dwz moves shared DWARF into a second file. libdw would open it without checking its build id. */
static bool attach_shared_part(Dwarf *dwarf)
{
    const char *path;
    const void *bytes = NULL;
    ssize_t length = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &bytes);
    g_autofree char *build_id = build_id_text(bytes, length);
    const struct debug_file *file = build_id ? debug_file_find(build_id, path) : NULL;
    Dwarf *shared = file ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
    if (shared)
        dwarf_setalt(dwarf, shared);
    return shared || length == 0;
}

/* dwarf_addrdie needs .debug_aranges, which clang does not write. */
static void read_unit_ranges(GArray *ranges, Elf *elf)
{
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (!dwarf || !attach_shared_part(dwarf)) {
        dwarf_end(dwarf);
        return;
    }
    struct unit_range range;
    Dwarf_Addr base;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &range.unit, NULL);)
        for (ptrdiff_t at = 0;
             (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;)
            if (range.start) /* the linker leaves code that it dropped at 0 */
                g_array_append_val(ranges, range);
}

static struct debug_names *read_names(const char *build_id)
{
    const struct debug_file *file = debug_file_find(build_id, NULL);
    if (!file)
        return NULL;
    struct debug_names names = {
        .symbols = symbol_table_open(dup(file->descriptor), build_id),
        .unit_ranges = g_array_new(FALSE, FALSE, sizeof(struct unit_range)),
        .frames_by_address = g_hash_table_new(NULL, NULL),
    };
    read_unit_ranges(names.unit_ranges, file->elf);
    return g_memdup2(&names, sizeof names);
}

struct debug_names *debug_names_of(const char *build_id)
{
    static GHashTable *by_build_id;
    if (!by_build_id)
        by_build_id = g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(by_build_id, build_id))
        g_hash_table_insert(by_build_id, g_strdup(build_id), read_names(build_id));
    return g_hash_table_lookup(by_build_id, build_id);
}

static Dwarf_Die *unit_at(const struct debug_names *names, uint64_t address)
{
    for (guint i = 0; i < names->unit_ranges->len; i++) {
        struct unit_range *range = &g_array_index(names->unit_ranges, struct unit_range, i);
        if (range->start <= address && address < range->end)
            return &range->unit;
    }
    return NULL;
}

/* dwarf_getscopes finds nothing where link-time optimization has inlined across files. */
static bool find_chain(Dwarf_Die *scope, uint64_t address, int depth, struct inline_chain *chain)
{
    Dwarf_Die child;
    if (depth == DEEPEST_SCOPE || chain->count == MOST_FUNCTIONS || dwarf_child(scope, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_namespace && find_chain(&child, address, depth + 1, chain))
            return true;
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if ((is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&child, address) > 0) {
            if (is_function)
                chain->functions[chain->count++] = child;
            find_chain(&child, address, depth + 1, chain);
            return true;
        }
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

/* Keeps only the file's name, as its directory is on the machine that built the server. */
static struct source source_of(const char *path, uint64_t line)
{
    g_autofree char *file = path ? g_path_get_basename(path) : NULL;
    return file ? (struct source){.file = name_intern(file), .line = line} : (struct source){0};
}

static struct source source_at(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    dwarf_lineno(row, &line);
    return source_of(dwarf_linesrc(row, NULL, NULL), line);
}

static struct source source_of_call(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (struct source){0};
    return source_of(dwarf_filesrc(files, file, NULL, NULL), line);
}

static struct source_frames *resolve(const struct debug_names *names, uint64_t address)
{
    struct inline_chain chain = {0};
    Dwarf_Die *unit = unit_at(names, address);
    if (unit)
        find_chain(unit, address, 0, &chain);
    struct source_frames *frames =
        g_malloc0(sizeof *frames + MAX(chain.count, 1) * sizeof *frames->each);
    struct source source = unit ? source_at(unit, address) : (struct source){0};
    for (size_t i = chain.count; i > 1; i--) {
        const char *function =
            name_intern(dwarf_diename(&chain.functions[i - 1]) ?: "") ?: name_intern(UNKNOWN_NAME);
        source.is_inlined = true;
        frames->each[frames->count++] = (struct source_frame){function, source};
        source = source_of_call(unit, &chain.functions[i - 1]);
    }
    /* The symbol comes first, as it is what the recorder would have taken. */
    const char *function = names->symbols ? symbol_table_function(names->symbols, address) : NULL;
    if (!function && chain.count)
        function = dwarf_diename(&chain.functions[0]);
    frames->each[frames->count++] = (struct source_frame){name_intern(function ?: ""), source};
    return frames;
}

const struct source_frames *debug_names_at(struct debug_names *names, uint64_t address)
{
    void *key = GSIZE_TO_POINTER(address);
    if (!g_hash_table_contains(names->frames_by_address, key))
        g_hash_table_insert(names->frames_by_address, key, resolve(names, address));
    return g_hash_table_lookup(names->frames_by_address, key);
}
