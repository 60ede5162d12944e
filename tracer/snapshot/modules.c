#include "tracer/snapshot/modules.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/symbols/symbol_table.h"
#include "preload/abi/hash.h"
#include "tracer/server/proc.h"

#define MOST_CACHED_FRAMES (1u << 15)

struct modules {
    const struct live *live;
    uint32_t postmaster; /* its pid, as the server knows it */
    GHashTable *frames;  /* by a hash of the pid and the address, held in the pointer */
    struct module {
        char *path;
        struct symbol_table *symbols;
        uint64_t inode; /* of one that we have found */
    } by_id[MODULE_ID_LIMIT];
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
    struct process_status status = {0};
    proc_status(live->server.pid, &status);
    modules->live = live;
    modules->postmaster = status.inner_pid;
    modules->frames = g_hash_table_new(NULL, NULL);
    /* A download would stall the reader while the rings fill. */
    g_unsetenv("DEBUGINFOD_URLS");
    for (uint32_t id = 1; id < NAME_LIMIT; id++)
        load(modules, id);
    return modules;
}

void modules_free(struct modules *modules)
{
    for (uint32_t id = 0; id < MODULE_ID_LIMIT; id++) {
        g_free(modules->by_id[id].path);
        symbol_table_free(modules->by_id[id].symbols);
    }
    g_hash_table_unref(modules->frames);
    g_free(modules);
}

struct frame_place modules_locate(struct modules *modules, uint64_t frame)
{
    struct frame_place place = {.path = "", .build_id = "", .function = ""};
    uint32_t id = frame >> FRAME_MODULE_SHIFT;
    const struct module *module = id < MODULE_ID_LIMIT ? load(modules, id) : NULL;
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

/* By its inode, which an upgrade changes. */
static uint32_t id_of_mapped(struct modules *modules, const struct mapping *mapping)
{
    uint32_t id = NAME_LIMIT;
    struct module *all = modules->by_id;
    while (id < MODULE_ID_LIMIT && all[id].path &&
           (all[id].inode != mapping->inode || strcmp(all[id].path, mapping->path) != 0))
        id++;
    if (id == MODULE_ID_LIMIT || all[id].path)
        return id % MODULE_ID_LIMIT;
    all[id] = (struct module){g_strdup(mapping->path), .inode = mapping->inode};
    g_autofree char *inside = g_strconcat("root", mapping->path, NULL);
    const char *names[] = {"exe", inside};
    for (size_t i = 0; i < G_N_ELEMENTS(names) && !all[id].symbols; i++) {
        struct stat status;
        int file = server_open(&modules->live->server, names[i], O_RDONLY);
        if (file >= 0 && fstat(file, &status) == 0 && status.st_ino == mapping->inode)
            all[id].symbols = symbol_table_open(file, mapping->path);
        else
            close(file);
    }
    return id;
}

/* 0 if the process has no file at the address. */
static uint64_t find_frame(struct modules *modules, uint32_t pid, uint64_t address)
{
    struct server process = modules->live->server;
    process.pid = server_outer_pid(&process, (pid_t)pid);
    struct mapping mapping;
    if (!proc_mapping_at(server_open(&process, "maps", O_RDONLY), address, &mapping))
        return 0;
    uint64_t id = id_of_mapped(modules, &mapping);
    const struct symbol_table *symbols = modules->by_id[id].symbols;
    uint64_t offset = address - mapping.file_start + (symbols ? symbol_table_start(symbols) : 0);
    return id ? id << FRAME_MODULE_SHIFT | offset : 0;
}

static uint64_t cached_frame(struct modules *modules, uint32_t pid, uint64_t address)
{
    void *key = GSIZE_TO_POINTER(hash_word(hash_word(0, address), pid)), *frame;
    if (!g_hash_table_lookup_extended(modules->frames, key, NULL, &frame)) {
        if (g_hash_table_size(modules->frames) >= MOST_CACHED_FRAMES)
            g_hash_table_remove_all(modules->frames);
        frame = GSIZE_TO_POINTER(find_frame(modules, pid, address));
        g_hash_table_insert(modules->frames, key, frame);
    }
    return GPOINTER_TO_SIZE(frame);
}

uint64_t modules_frame_at(struct modules *modules, uint32_t pid, uint64_t address)
{
    /* What the postmaster has loaded lies at the same address in all of its children. */
    return cached_frame(modules, modules->postmaster, address)
               ?: cached_frame(modules, pid, address);
}
