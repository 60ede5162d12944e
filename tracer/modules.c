#include "tracer/modules.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/symbol_table.h"
#include "preload/hash.h"

struct modules {
    const struct live *live;
    struct module {
        char *path;
        struct symbol_table *symbols;
    } by_id[NAME_LIMIT];
};

/* The file at a path may have been upgraded since it was loaded, and would give wrong names. */
static int open_if_same(const struct live *live, const char *name, uint64_t fingerprint)
{
    char start[FINGERPRINT_BYTES];
    int file = server_open(&live->server, name, O_RDONLY);
    if (file >= 0 && (pread(file, start, sizeof start, 0) != sizeof start ||
                      hash_bytes(0, start, sizeof start) != fingerprint)) {
        close(file);
        return -1;
    }
    return file;
}

static const struct module *load(struct modules *modules, uint32_t id)
{
    struct module *module = &modules->by_id[id];
    uint64_t fingerprint;
    if (module->path)
        return module;
    module->path = live_name(&modules->live->segment->labels, id, &fingerprint);
    if (!module->path || !fingerprint)
        return module;
    g_autofree char *name =
        g_build_filename(g_path_is_absolute(module->path) ? "root" : "cwd", module->path, NULL);
    int file = open_if_same(modules->live, "exe", fingerprint);
    if (file < 0)
        file = open_if_same(modules->live, name, fingerprint);
    if (file >= 0)
        module->symbols = symbol_table_open(file, module->path);
    return module;
}

struct modules *modules_open(const struct live *live)
{
    struct modules *modules = g_new0(struct modules, 1);
    modules->live = live;
    /* A download would stall the reader while the rings fill. */
    g_unsetenv("DEBUGINFOD_URLS");
    for (uint32_t id = 1; id < NAME_LIMIT; id++)
        load(modules, id);
    return modules;
}

void modules_free(struct modules *modules)
{
    for (uint32_t id = 0; id < NAME_LIMIT; id++) {
        g_free(modules->by_id[id].path);
        symbol_table_free(modules->by_id[id].symbols);
    }
    g_free(modules);
}

struct frame_place modules_locate(struct modules *modules, uint64_t frame)
{
    struct frame_place place = {.path = "", .build_id = "", .function = ""};
    uint32_t id = frame >> FRAME_MODULE_SHIFT;
    const struct module *module = id < NAME_LIMIT ? load(modules, id) : NULL;
    if (!module || !module->path)
        return place;
    place.module = id;
    place.path = module->path;
    /* Back into the call: the return address may already belong to the next line or function. */
    place.offset = (frame - 1) & ((UINT64_C(1) << FRAME_MODULE_SHIFT) - 1);
    if (module->symbols) {
        const char *function = symbol_table_function(module->symbols, place.offset);
        place.function = function ? function : "";
        place.build_id = symbol_table_build_id(module->symbols);
    }
    return place;
}
