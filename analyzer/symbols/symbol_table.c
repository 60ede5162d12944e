#include "analyzer/symbols/symbol_table.h"

#include <elfutils/libdwfl.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct symbol {
    uint64_t start, end;
    const char *name;
};

/* libdwfl searches all symbols for each address, too slowly to keep up with a live server. */
struct symbol_table {
    GArray *symbols; /* by start, without aliases */
    GStringChunk *names;
    char *build_id; /* may be NULL */
    uint64_t start;
};

char *build_id_text(const void *bytes, ssize_t length)
{
    if (length <= 0)
        return NULL;
    GString *text = g_string_new(NULL);
    for (ssize_t i = 0; i < length; i++)
        g_string_append_printf(text, "%02x", ((const unsigned char *)bytes)[i]);
    return g_string_free(text, FALSE);
}

/* Of several names for one function, the shortest is usually the public one. */
static int compare_symbols(const void *left_symbol, const void *right_symbol)
{
    const struct symbol *left = left_symbol, *right = right_symbol;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    int longer = (int)strlen(left->name) - (int)strlen(right->name);
    return longer ? longer : strcmp(left->name, right->name);
}

static void read_symbols(struct symbol_table *table, Dwfl_Module *module, GElf_Addr bias)
{
    GArray *symbols = table->symbols;
    for (int i = 0, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(module, i, &symbol, &address, &section, NULL, NULL);
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || section == SHN_UNDEF ||
            symbol.st_size == 0)
            continue;
        /* Without the compiler's ".part.0" or ".cold", and the linker's "@VERSION". */
        name = g_string_chunk_insert_len(table->names, name, (gssize)strcspn(name, ".@"));
        struct symbol entry = {address - bias, address - bias + symbol.st_size, name};
        if (*name)
            g_array_append_val(symbols, entry);
    }
    g_array_sort(symbols, compare_symbols);
    struct symbol *all = (struct symbol *)symbols->data;
    guint kept = 0;
    for (guint i = 0; i < symbols->len; i++)
        if (kept == 0 || all[i].start != all[kept - 1].start)
            all[kept++] = all[i];
    g_array_set_size(symbols, kept);
}

struct symbol_table *symbol_table_open(int descriptor, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_build_id_find_debuginfo};
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_elf(session, path, path, descriptor, 0, true);
    dwfl_report_end(session, NULL, NULL);
    GElf_Addr bias;
    if (!module)
        close(descriptor);
    if (!module || !dwfl_module_getelf(module, &bias)) {
        dwfl_end(session);
        return NULL;
    }

    struct symbol_table *table = g_new(struct symbol_table, 1);
    *table = (struct symbol_table){g_array_new(FALSE, FALSE, sizeof(struct symbol)),
                                   g_string_chunk_new(1 << 16), NULL, 0};
    dwfl_module_info(module, NULL, &table->start, NULL, NULL, NULL, NULL, NULL);
    table->start -= bias;
    const unsigned char *id = NULL;
    int length = dwfl_module_build_id(module, &id, &(GElf_Addr){0});
    table->build_id = build_id_text(id, length);
    read_symbols(table, module, bias);
    dwfl_end(session);
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    if (!table)
        return;
    g_array_unref(table->symbols);
    g_string_chunk_free(table->names);
    g_free(table->build_id);
    g_free(table);
}

static int compare_with_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct symbol *symbol = element;
    return address < symbol->start ? -1 : address >= symbol->end;
}

const char *symbol_table_function(const struct symbol_table *table, uint64_t address)
{
    if (table->symbols->len == 0)
        return NULL;
    const struct symbol *symbol = bsearch(&address, table->symbols->data, table->symbols->len,
                                          sizeof *symbol, compare_with_address);
    return symbol ? symbol->name : NULL;
}

const char *symbol_table_build_id(const struct symbol_table *table)
{
    return table->build_id ?: "";
}

uint64_t symbol_table_start(const struct symbol_table *table)
{
    return table->start;
}
