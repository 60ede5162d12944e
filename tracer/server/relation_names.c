/*
 * The server may be the very thing that hangs, so a child process asks, and is given only so long.
 * The child is also free to change its environment and its user. No connection is kept between
 * look-ups, as it would hold up a smart shutdown or DROP DATABASE.
 */
#include "tracer/server/relation_names.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <libpq-fe.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/fail.h"
#include "common/process.h"
#include "tracer/schema.h"
#include "tracer/server/connection.h"
#include "tracer/server/live.h"

#define CONNECT_TIMEOUT "2"
#define TIME_LIMIT_S 5
#define DRAFT_FILE SCHEMA_NAMES_FILE ".new"

/* The pause between look-ups doubles, since most names appear early. */
#define FIRST_PAUSE_NS (125 * NS_PER_MS)
#define LONGEST_PAUSE_NS (2 * NS_PER_S)

/* After a slow look-up, the server is left alone for this many times as long as it took. */
#define REST_FACTOR 4

/* On a hung server, each attempt leaves a backend behind, which takes up a connection slot. */
#define FIRST_RETRY_NS (15 * NS_PER_S)
#define LONGEST_RETRY_NS (3600 * NS_PER_S)
#define RETRY_FACTOR 4

struct relation_names {
    struct server server;
    int trace_directory;
    GArray *keys;
    guint answered; /* how many of the keys have been looked up */
    guint asked;    /* the same, if the last look-up succeeds */
    json_t *known;  /* "databases" and "relations", each an object of entries by their key */
    char *cause;    /* why the last look-up failed, or NULL */

    struct child child; /* runs while a look-up is under way */
    int answer; /* the file in memory where the child leaves its part of `known`, and "error" */
    uint64_t started_ns, due_ns, pause_ns, retry_ns;
};

/* With an empty search path, nothing that a user has defined can run under our role. */
static const char preparation[] =
    "SET search_path = ''; SET statement_timeout = '2s'; SET client_encoding = 'UTF8'";

static const char databases_query[] = "SELECT oid, datname FROM pg_database WHERE oid = ANY ($1)";

/* A file number is unique only within a tablespace, and a guess would be worse than a number. */
static const char relations_query[] =
    "SELECT number, min(name), is_file FROM ("
    "  SELECT CASE WHEN is_file THEN pg_relation_filenode(c.oid) ELSE c.oid END AS number, is_file,"
    "    concat(nullif(nullif(nspname, 'public'), 'pg_catalog') || '.', relname) AS name"
    "  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,"
    "    (VALUES (false), (true)) v (is_file)"
    "  WHERE relisshared = $3 AND CASE WHEN is_file THEN relfilenode = 0 OR relfilenode = ANY ($2)"
    "    ELSE c.oid = ANY ($1) END) found "
    "WHERE NOT is_file OR number = ANY ($2) GROUP BY number, is_file HAVING count(*) = 1";

enum numbers { OIDS, FILES, DATABASES };

static char *array_of(const GArray *keys, uint32_t database, enum numbers wanted)
{
    GString *array = g_string_new("{0");
    for (guint i = 0; i < keys->len; i++) {
        const struct relation_key *key = &g_array_index(keys, struct relation_key, i);
        if (wanted == DATABASES)
            g_string_append_printf(array, ",%u", key->database);
        else if (key->relation && key->database == database && key->is_file == (wanted == FILES))
            g_string_append_printf(array, ",%u", key->relation);
    }
    return g_string_free(g_string_append_c(array, '}'), FALSE);
}

static json_int_t number_at(const PGresult *result, int row)
{
    return strtoll(PQgetvalue(result, row, 0), NULL, 10);
}

static PGconn *open_prepared(const struct server *server, GError **error)
{
    PGconn *connection = connection_open(server, error);
    PGresult *result = connection ? PQexec(connection, preparation) : NULL;
    if (connection && PQresultStatus(result) != PGRES_COMMAND_OK) {
        fail(error, "%s", PQerrorMessage(connection));
        g_clear_pointer(&connection, PQfinish);
    }
    PQclear(result);
    return connection;
}

/* Root seldom has a role, but the server's user gets in by peer authentication. */
static PGconn *open_first(const struct server *server, GError **error)
{
    bool may_switch = geteuid() == 0, has_identity = g_getenv("PGUSER") || g_getenv("PGSERVICE");
    PGconn *connection = NULL;
    if (!may_switch || has_identity)
        connection = open_prepared(server, error);
    if (!connection && may_switch && process_become_user(server->uid, server->gid))
        connection = open_prepared(server, *error ? NULL : error);
    if (connection)
        g_clear_error(error);
    return connection;
}

static void set_error(json_t *answer, const char *message)
{
    g_autofree char *line = g_utf8_make_valid(message, (gssize)strcspn(message, "\n"));
    json_object_set_new(answer, "error", json_string(line));
}

static PGresult *ask(PGconn *connection, const char *query, int count, const char *const *values,
                     json_t *answer)
{
    PGresult *result = PQexecParams(connection, query, count, NULL, values, NULL, NULL, 0);
    if (PQresultStatus(result) != PGRES_TUPLES_OK)
        set_error(answer, PQerrorMessage(connection));
    return result;
}

static void add_entry(json_t *answer, const char *list, struct relation_key key, json_t *entry)
{
    g_autofree char *text = g_strdup_printf("%u %u %u", key.database, key.relation, key.is_file);
    json_object_set_new(json_object_get(answer, list), text, entry);
}

static void add_relations(PGconn *connection, const GArray *keys, uint32_t database, json_t *answer)
{
    g_autofree char *oids = array_of(keys, database, OIDS),
                    *files = array_of(keys, database, FILES);
    const char *values[] = {oids, files, database ? "false" : "true"};
    PGresult *result = ask(connection, relations_query, G_N_ELEMENTS(values), values, answer);
    for (int row = 0; row < PQntuples(result); row++) {
        struct relation_key key = {database, number_at(result, row),
                                   *PQgetvalue(result, row, 2) == 't'};
        add_entry(answer, "relations", key,
                  json_pack("{sI sI sb ss}", "database", (json_int_t)database, "number",
                            (json_int_t)key.relation, "is_file", key.is_file, "name",
                            PQgetvalue(result, row, 1)));
    }
    PQclear(result);
}

static bool has_relations(const GArray *keys, uint32_t database)
{
    const struct relation_key *all = (const struct relation_key *)keys->data;
    for (guint i = 0; i < keys->len; i++)
        if (all[i].relation && all[i].database == database)
            return true;
    return false;
}

static bool look_up(const struct server *server, const GArray *keys, json_t *answer, GError **error)
{
    if (!connection_set_defaults(server, error))
        return false;
    g_setenv("PGCONNECT_TIMEOUT", CONNECT_TIMEOUT, FALSE);
    PGconn *first = open_first(server, error);
    if (!first)
        return false;
    if (has_relations(keys, 0))
        add_relations(first, keys, 0, answer);

    g_autofree char *oids = array_of(keys, 0, DATABASES);
    PGresult *result = ask(first, databases_query, 1, (const char *[]){oids}, answer);
    for (int row = 0; row < PQntuples(result); row++) {
        const char *name = PQgetvalue(result, row, 1);
        json_int_t oid = number_at(result, row);
        add_entry(answer, "databases", (struct relation_key){.database = oid},
                  json_pack("{sI ss}", "oid", oid, "name", name));
        if (!has_relations(keys, oid))
            continue;
        g_setenv("PGDATABASE", name, TRUE);
        PGconn *own = strcmp(PQdb(first), name) == 0 ? first : open_prepared(server, NULL);
        if (own && strcmp(PQdb(own), name) == 0)
            add_relations(own, keys, oid, answer);
        if (own != first)
            PQfinish(own);
    }
    PQclear(result);
    PQfinish(first);
    return true;
}

static json_t *no_names(void)
{
    return json_pack("{s{} s{}}", "databases", "relations");
}

static G_NORETURN void run_child(struct relation_names *names, guint first_key)
{
    process_exit_within(TIME_LIMIT_S);
    /* The supervisor watches for the end of our parent's socket, and libpq prints notices. */
    process_keep_descriptors(&names->answer, 1);

    g_autoptr(GError) error = NULL;
    json_t *answer = no_names();
    if (!look_up(&names->server, g_array_remove_range(names->keys, 0, first_key), answer, &error))
        set_error(answer, error ? error->message : "cannot connect");
    dprintf(FIRST_KEPT_FD, "%s", json_dumps(answer, 0));
    _exit(EXIT_SUCCESS);
}

static void set_cause(struct relation_names *names, const char *cause)
{
    g_free(names->cause);
    names->cause = g_strdup(cause);
}

static void schedule_next(struct relation_names *names)
{
    uint64_t now = now_ns();
    names->pause_ns = CLAMP(names->pause_ns * 2, FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
    names->retry_ns =
        names->cause ? CLAMP(names->retry_ns * RETRY_FACTOR, FIRST_RETRY_NS, LONGEST_RETRY_NS) : 0;
    /* We may have been suspended, and have heard of the end late. */
    uint64_t rest_ns = REST_FACTOR * MIN(now - names->started_ns, TIME_LIMIT_S * NS_PER_S);
    names->due_ns = now + MAX(names->retry_ns, MAX(names->pause_ns, rest_ns));
}

static void start_look_up(struct relation_names *names, guint first_key)
{
    names->started_ns = now_ns();
    names->asked = names->keys->len;
    names->answer = memfd_create("names", MFD_CLOEXEC);
    pid_t child = names->answer < 0 ? -1 : child_fork(&names->child, NULL, NULL);
    if (child == 0)
        run_child(names, first_key);
    if (child < 0) {
        set_cause(names, g_strerror(errno));
        close(names->answer);
        schedule_next(names);
    }
}

/* Returns whether the look-up has ended. A later name replaces an earlier one. */
static bool take_answer(struct relation_names *names, uint64_t limit_ns)
{
    if (!child_await(&names->child, limit_ns))
        return false;
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(names->answer, FALSE, NULL);
    close(names->answer);
    json_auto_t *answer =
        file ? json_loadb(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), 0, NULL)
             : NULL;
    set_cause(names, answer ? json_string_value(json_object_get(answer, "error"))
                            : "the server did not answer in time");
    const char *list;
    json_t *entries;
    json_object_foreach (names->known, list, entries)
        json_object_update(entries, json_object_get(answer, list));
    if (!names->cause)
        names->answered = names->asked;
    schedule_next(names);
    return true;
}

json_t *relation_names_json(const struct relation_names *names)
{
    json_t *lists = json_object();
    const char *list_name, *key;
    json_t *entries, *entry;
    json_object_foreach (names->known, list_name, entries) {
        json_t *list = json_array();
        json_object_foreach (entries, key, entry)
            json_array_append(list, entry);
        json_object_set_new(lists, list_name, list);
    }
    return lists;
}

/* Replaces the file in one step, since the trace may be read while it is recorded. */
static bool write_file(const struct relation_names *names)
{
    if (names->trace_directory < 0)
        return true;
    json_auto_t *lists = relation_names_json(names);
    int directory = names->trace_directory;
    int file = openat(directory, DRAFT_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    g_autofree char *text = json_dumps(lists, JSON_INDENT(1));
    bool is_written = dprintf(file, "%s\n", text) > 0;
    if (close(file) == 0 && is_written &&
        renameat(directory, DRAFT_FILE, directory, SCHEMA_NAMES_FILE) == 0)
        return true;
    unlinkat(directory, DRAFT_FILE, 0);
    return false;
}

static bool knows_any(const struct relation_names *names)
{
    return json_object_size(json_object_get(names->known, "databases")) > 0 ||
           json_object_size(json_object_get(names->known, "relations")) > 0;
}

struct relation_names *relation_names_new(const struct server *server, int trace_directory)
{
    struct relation_names *names = g_new(struct relation_names, 1);
    *names = (struct relation_names){.server = *server,
                                     .trace_directory = trace_directory,
                                     .keys = g_array_new(FALSE, FALSE, sizeof(struct relation_key)),
                                     .known = no_names()};
    return names;
}

void relation_names_want(struct relation_names *names, const struct relation_key *keys,
                         size_t count)
{
    g_array_append_vals(names->keys, keys, MIN(count, RELATION_KEY_LIMIT - names->keys->len));
}

bool relation_names_advance(struct relation_names *names)
{
    if (names->child.pid)
        return take_answer(names, 0) && knows_any(names) && write_file(names);
    if (names->answered < names->keys->len && now_ns() >= names->due_ns)
        start_look_up(names, names->answered);
    return false;
}

bool relation_names_are_coming(const struct relation_names *names, uint64_t by_ns)
{
    return names->child.pid || (names->answered < names->keys->len && names->due_ns < by_ns);
}

static void abandon_look_up(struct relation_names *names)
{
    if (names->child.pid) {
        child_kill(&names->child);
        take_answer(names, NO_TIME_LIMIT);
    }
}

void relation_names_free(struct relation_names *names)
{
    abandon_look_up(names);
    g_array_unref(names->keys);
    json_decref(names->known);
    g_free(names->cause);
    g_free(names);
}

bool relation_names_finish(struct relation_names *names, GError **error)
{
    abandon_look_up(names);
    /* A relation may have been renamed since, or been invisible until its transaction committed. */
    if (names->keys->len > 0)
        start_look_up(names, 0);
    if (names->child.pid)
        take_answer(names, NO_TIME_LIMIT);
    bool is_whole = (!knows_any(names) || write_file(names) ||
                     fail(error, "cannot write " SCHEMA_NAMES_FILE)) &&
                    (names->answered == names->keys->len || fail(error, "%s", names->cause));
    relation_names_free(names);
    return is_whole;
}
