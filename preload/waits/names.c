#include "preload/waits/names.h"

#include <link.h>
#include <unistd.h>

#include "preload/abi/hash.h"

#define LOCATION_CACHE_SIZE 64
#define MODULE_LIMIT 256

/* What PostgreSQL calls a tranche that this process has not registered, or not yet. */
static const char unregistered[] = "extension";

/* The names under which locks are counted once the table is full. */
static uint16_t overflow_ids[KIND_COUNT];

static struct module modules[MODULE_LIMIT];
static size_t module_count;

static void (*stock_register_tranche)(int tranche, const char *name);

/* A process that finds an entry incomplete writes the same bytes itself, so that nobody waits. */
uint16_t name_intern(struct name_table *table, uint64_t tag, const char *text)
{
    size_t length = strnlen(text, sizeof table->names[0].text - 1);
    uint64_t hash = hash_bytes(tag, text, length);
    for (uint16_t id = 1; id < NAME_LIMIT; id++) {
        uint64_t found = PEEK(table->hashes[id]);
        if (found == 0 && atomic_compare_exchange_strong(&table->hashes[id], &found, hash))
            found = hash;
        if (found != hash)
            continue;
        struct name *name = &table->names[id];
        if (!atomic_load_explicit(&name->complete, memory_order_acquire)) {
            name->tag = tag;
            memcpy(name->text, text, length);
            atomic_store_explicit(&name->complete, true, memory_order_release);
            if (table == &self.segment->locks)
                settings_refresh(self.segment);
        }
        return id;
    }
    note_blind_spots(BLIND_FULL_NAME_TABLE);
    return 0;
}

static uint16_t name_lock(enum wait_kind kind, const char *name)
{
    return name_intern(&self.segment->locks, kind, name) ?: overflow_ids[kind];
}

uint16_t name_tranche(uint16_t tranche)
{
    return self.gate.lock_ids[tranche] = name_lock(KIND_LWLOCK, postgres_tranche_name(tranche));
}

/* The process may have used the tranche already, under the name "extension". */
static void hook_register_tranche(int tranche, const char *name)
{
    stock_register_tranche(tranche, name);
    self.gate.lock_ids[(uint16_t)tranche] = 0;
}

const struct hook name_hooks[] = {
    {"LWLockRegisterTranche", 2, hook_register_tranche, &stock_register_tranche,
     .needs_known_version = true},
    {0},
};

void names_prepare(void)
{
    overflow_ids[KIND_LWLOCK] = name_lock(KIND_LWLOCK, "[other LWLocks]");
    overflow_ids[KIND_SPINLOCK] = name_lock(KIND_SPINLOCK, "[other spinlocks]");
}

void names_start(void)
{
    /* Retired numbers among the built-in ones have no name, or a placeholder. */
    for (uint16_t tranche = 0; tranche < NAME_LIMIT / 2; tranche++) {
        const char *name = postgres_tranche_name(tranche);
        if (name[0] != '<' && strcmp(name, unregistered) != 0)
            name_tranche(tranche);
    }
}

static char *append(char *out, const char *text, size_t limit)
{
    return mempcpy(out, text, strnlen(text, limit));
}

/* "function (file:line)", without snprintf, which may allocate. */
static uint16_t name_spinlock(const char *function, const char *file, unsigned line)
{
    enum { PART_LIMIT = 200 };
    /* The self-check cannot confirm that these arguments are still a function and a file. */
    if (postgres.version.is_unknown &&
        !(module_of(function) && module_of(file) && strchr(file, '.'))) {
        function = file = NULL;
        line = 0;
    }
    char name[2 * PART_LIMIT + 20], digits[12] = "";
    char *first_digit = digits + sizeof digits - 1;
    do
        *--first_digit = (char)('0' + line % 10);
    while (line /= 10);
    const char *slash = file ? strrchr(file, '/') : NULL;

    char *out = append(name, function ? function : "?", PART_LIMIT);
    out = stpcpy(out, " (");
    out = append(out, slash ? slash + 1 : file ? file : "?", PART_LIMIT);
    stpcpy(stpcpy(stpcpy(out, ":"), first_digit), ")");
    return name_lock(KIND_SPINLOCK, name);
}

uint16_t spinlock_id(const char *function, const char *file, int line)
{
    static struct location {
        const char *function, *file;
        int line;
        uint16_t id;
    } locations[LOCATION_CACHE_SIZE];
    struct location *location =
        &locations[hash_word((uintptr_t)function, line) % LOCATION_CACHE_SIZE];
    if (location->function != function || location->file != file || location->line != line)
        *location = (struct location){function, file, line, name_spinlock(function, file, line)};
    return location->id;
}

uint16_t backend_type_id(void)
{
    static int named_type = -1;
    static uint16_t id;
    if (named_type != postgres_backend_type()) {
        named_type = postgres_backend_type();
        id = name_intern(&self.segment->labels, 0, postgres_backend_type_name());
    }
    POKE(self.slot->backend_type, id);
    return id;
}

static int add_module_if_it_contains(struct dl_phdr_info *info, size_t size, void *address)
{
    (void)size;
    struct module module = {.load_bias = info->dlpi_addr};
    const Elf64_Phdr *headers = NULL;
    for (const Elf64_Phdr *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        if (part->p_type != PT_LOAD)
            continue;
        if (!headers)
            headers = part;
        module.start = info->dlpi_addr + headers->p_vaddr;
        module.bytes = part->p_vaddr + part->p_memsz - headers->p_vaddr;
    }
    if (!headers || !module_contains(&module, address))
        return 0;

    char program[sizeof self.segment->labels.names[0].text] = "";
    if (!info->dlpi_name[0] && readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return 0;
    uint64_t fingerprint = hash_bytes(0, (const void *)module.start, FINGERPRINT_BYTES);
    module.id = name_intern(&self.segment->labels, fingerprint,
                            info->dlpi_name[0] ? info->dlpi_name : program);
    modules[module_count++] = module;
    return 1;
}

/* PostgreSQL never unloads a library, so an entry stays true. */
const struct module *module_of(const void *address)
{
    for (size_t i = 0; i < module_count; i++)
        if (module_contains(&modules[i], address))
            return &modules[i];
    bool added =
        module_count < MODULE_LIMIT && dl_iterate_phdr(add_module_if_it_contains, (void *)address);
    return added ? &modules[module_count - 1] : NULL;
}
