/*
 * The server may be the very thing that hangs, so a child process asks, and is given only so long.
 * The child is also free to change its environment and its user.
 */
#include "tracer/relation_names.h"

#include <fcntl.h>
#include <jansson.h>
#include <libpq-fe.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fail.h"
#include "tracer/connection.h"
#include "tracer/schema.h"
#include "tracer/trace_directory.h"

#define CONNECT_TIMEOUT "2"
#define TIME_LIMIT_S 5
#define CAUSE_BYTES 512
#define DRAFT_FILE SCHEMA_NAMES_FILE ".new"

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
    if (!connection && may_switch && server_become_user(server))
        connection = open_prepared(server, *error ? NULL : error);
    if (connection)
        g_clear_error(error);
    return connection;
}

static void add_relations(PGconn *connection, const GArray *keys, uint32_t database, json_t *list)
{
    g_autofree char *oids = array_of(keys, database, OIDS),
                    *files = array_of(keys, database, FILES);
    const char *values[] = {oids, files, database ? "false" : "true"};
    PGresult *result = PQexecParams(connection, relations_query, G_N_ELEMENTS(values), NULL, values,
                                    NULL, NULL, 0);
    for (int row = 0; row < PQntuples(result); row++)
        json_array_append_new(list, json_pack("{sI sI sb ss}", "database", (json_int_t)database,
                                              "number", number_at(result, row), "is_file",
                                              *PQgetvalue(result, row, 2) == 't', "name",
                                              PQgetvalue(result, row, 1)));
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

static json_t *look_up(const struct server *server, const GArray *keys, GError **error)
{
    if (!connection_set_defaults(server, error))
        return NULL;
    g_setenv("PGCONNECT_TIMEOUT", CONNECT_TIMEOUT, FALSE);
    PGconn *first = open_first(server, error);
    if (!first)
        return NULL;
    json_t *databases = json_array(), *relations = json_array();
    if (has_relations(keys, 0))
        add_relations(first, keys, 0, relations);

    g_autofree char *oids = array_of(keys, 0, DATABASES);
    PGresult *result =
        PQexecParams(first, databases_query, 1, NULL, (const char *[]){oids}, NULL, NULL, 0);
    for (int row = 0; row < PQntuples(result); row++) {
        const char *name = PQgetvalue(result, row, 1);
        json_int_t oid = number_at(result, row);
        json_array_append_new(databases, json_pack("{sI ss}", "oid", oid, "name", name));
        if (!has_relations(keys, oid))
            continue;
        g_setenv("PGDATABASE", name, TRUE);
        PGconn *own = strcmp(PQdb(first), name) == 0 ? first : open_prepared(server, NULL);
        if (own && strcmp(PQdb(own), name) == 0)
            add_relations(own, keys, oid, relations);
        if (own != first)
            PQfinish(own);
    }
    PQclear(result);
    PQfinish(first);
    return json_pack("{so so}", "databases", databases, "relations", relations);
}

static G_NORETURN void run_child(const struct server *server, const GArray *keys, int file,
                                 char *cause)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(TIME_LIMIT_S);
    g_autoptr(GError) error = NULL;
    json_t *names = look_up(server, keys, &error);
    if (!names)
        g_strlcpy(cause, error ? error->message : "cannot connect", CAUSE_BYTES);
    else if (json_dumpfd(names, file, JSON_INDENT(1)) == 0)
        *cause = '\0';
    else
        g_strlcpy(cause, "cannot write " SCHEMA_NAMES_FILE, CAUSE_BYTES);
    _exit(EXIT_SUCCESS);
}

bool relation_names_save(const struct server *server, const GArray *keys, int trace_directory,
                         GError **error)
{
    if (keys->len == 0)
        return true;
    int file = openat(trace_directory, DRAFT_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    char *cause =
        mmap(NULL, CAUSE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (file < 0 || cause == MAP_FAILED)
        return fail(error, "cannot write " SCHEMA_NAMES_FILE);
    g_strlcpy(cause, "the server did not answer in time", CAUSE_BYTES);
    pid_t child = fork();
    if (child == 0)
        run_child(server, keys, file, cause);
    /* The server's user can stop it, and its alarm with it. */
    for (int status;
         child > 0 && waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status);)
        kill(child, SIGCONT);
    close(file);
    bool is_saved = !*cause || fail(error, "%.*s", (int)strcspn(cause, "\n"), cause);
    if (is_saved && renameat(trace_directory, DRAFT_FILE, trace_directory, SCHEMA_NAMES_FILE) == 0)
        trace_directory_share(trace_directory, SCHEMA_NAMES_FILE, server->uid);
    else
        unlinkat(trace_directory, DRAFT_FILE, 0);
    munmap(cause, CAUSE_BYTES);
    return is_saved;
}
