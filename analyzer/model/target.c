#include "analyzer/model/target.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <sys/stat.h>

#include "analyzer/symbols/intern.h"
#include "common/units.h"

/* Enough for over 100,000 relations. */
#define LARGEST_NAMES_FILE_BYTES (16 << 20)

/* Keys hold a database's OID in their upper half, and a relation's number or 0 in the lower. */
struct catalog {
    GHashTable *by_oid, *by_file;
};

static void *key_of(uint32_t database, uint32_t relation)
{
    return GSIZE_TO_POINTER((uint64_t)database << 32 | relation);
}

static bool add_name(GHashTable *table, json_int_t database, json_int_t relation, const char *name)
{
    if ((uint64_t)(database | relation) > UINT32_MAX)
        return false;
    g_hash_table_insert(table, key_of(database, relation), (void *)name_intern(name));
    return true;
}

static bool add_names(struct catalog *catalog, json_t *names)
{
    json_t *databases, *relations;
    bool ok =
        json_unpack(names, "{so so}", "databases", &databases, "relations", &relations) == 0 &&
        json_is_array(databases) && json_is_array(relations);
    json_int_t database, number;
    const char *name;
    int is_file;
    for (size_t i = 0; ok && i < json_array_size(databases); i++)
        ok = !json_unpack(json_array_get(databases, i), "{sI ss}", "oid", &database, "name",
                          &name) &&
             add_name(catalog->by_oid, database, 0, name);
    for (size_t i = 0; ok && i < json_array_size(relations); i++)
        ok = !json_unpack(json_array_get(relations, i), "{sI sI sb ss}", "database", &database,
                          "number", &number, "is_file", &is_file, "name", &name) &&
             add_name(is_file ? catalog->by_file : catalog->by_oid, database, number, name);
    return ok;
}

struct catalog *catalog_new(json_t *names)
{
    struct catalog *catalog = g_new(struct catalog, 1);
    *catalog = (struct catalog){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    if (!names || !add_names(catalog, names))
        g_clear_pointer(&catalog, catalog_free);
    return catalog;
}

struct catalog *catalog_read(const char *trace_directory, bool *is_damaged)
{
    g_autofree char *path = g_build_filename(trace_directory, SCHEMA_NAMES_FILE, NULL);
    struct stat file;
    if (stat(path, &file) != 0) {
        *is_damaged = errno != ENOENT;
        return NULL;
    }
    json_auto_t *names = S_ISREG(file.st_mode) && file.st_size <= LARGEST_NAMES_FILE_BYTES
                             ? json_load_file(path, 0, NULL)
                             : NULL;
    struct catalog *catalog = catalog_new(names);
    *is_damaged = !catalog;
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    g_hash_table_unref(catalog->by_oid);
    g_hash_table_unref(catalog->by_file);
    g_free(catalog);
}

static const char *find_name(const struct catalog *catalog, uint32_t database, uint32_t relation,
                             bool is_file)
{
    if (!catalog)
        return NULL;
    return g_hash_table_lookup(is_file ? catalog->by_file : catalog->by_oid,
                               key_of(database, relation));
}

static const char *number_name(uint32_t number)
{
    return name_intern(words_printf("%" PRIu32, number).text);
}

static const char *database_name(const struct catalog *catalog, uint32_t oid)
{
    return oid ? find_name(catalog, oid, 0, false) ?: number_name(oid) : NULL;
}

static const char *fork_name(uint64_t fork)
{
    static const char *const names[] = {"main", "fsm", "vm", "init"};
    return fork < G_N_ELEMENTS(names) ? name_intern(names[fork]) : number_name(fork);
}

void target_name(struct target *target, const struct catalog *catalog)
{
    target->database =
        database_name(catalog, target->relation_database ?: target->session_database);
    if (!target->relation_number)
        return;
    const char *name =
        find_name(catalog, target->relation_database, target->relation_number, target->fork);
    target->relation =
        name ?: name_intern_transient(words_printf("%" PRIu32, target->relation_number).text);
    if (target->fork) {
        g_autofree char *file =
            g_strconcat(name ? "" : "file ", target->relation,
                        target->fork != fork_name(0) ? " " : NULL, target->fork, NULL);
        target->instance = (struct instance){g_quark_from_string(file), target->block_plus_one};
    }
}

struct target target_named(const struct target_event *raw, const struct catalog *catalog)
{
    struct target target = {
        .address = raw->address,
        .instance.name = g_quark_from_string(name_intern(raw->instance)),
        .object = name_intern_transient(raw->object),
        .partitions = raw->partitions,
    };
    if (raw->relation) {
        target.relation_database = raw->database;
        target.relation_number = raw->relation;
        target.block_plus_one = raw->block + 1; /* SCHEMA_NO_BLOCK wraps to 0 */
        target.fork = raw->is_file ? fork_name(raw->fork) : NULL;
        target_name(&target, catalog);
    }
    return target;
}

void target_set_session(struct target *target, uint32_t database, const struct catalog *catalog)
{
    target->session_database = database;
    if (!target->database)
        target->database = database_name(catalog, database);
}

bool is_only_number(const char *name)
{
    return name[strspn(name, "0123456789")] == '\0';
}

char *target_text(const struct target *target)
{
    g_autofree char *instance = instance_text(target->instance);
    GString *text = g_string_new(instance);
    if (target->object)
        g_string_append_printf(text, "%s%s", text->len ? ", " : "", target->object);
    if (target->object && target->relation)
        g_string_append_printf(text, "%s %s",
                               strcmp(target->object, "relation") == 0 ? "" : " of relation",
                               target->relation);
    return g_string_free(text, FALSE);
}

char *instance_text(struct instance instance)
{
    const char *name = g_quark_to_string(instance.name);
    return instance.block_plus_one
               ? g_strdup_printf("%s block %" PRIu32, name, instance.block_plus_one - 1)
               : g_strdup(name);
}
