#include "cli/cluster/throwaway.h"

#include <errno.h>
#include <glob.h>
#include <libpq-fe.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fail.h"
#include "common/process.h"

#define PORT "5432"
#define SUPERUSER "postgres"
#define USUAL_CONNECTIONS 100
#define SPARE_CONNECTIONS 20
#define SERVER_CACHE "/var/tmp/pg_lockscope-servers"

/* These come last on the command line, so that no setting can point at the user's own files. */
static char **fixed_settings(const struct throwaway *cluster)
{
    g_autofree char *lines = g_strdup_printf(
        "data_directory=%1$s\nhba_file=%1$s/pg_hba.conf\nident_file=%1$s/pg_ident.conf\n"
        "external_pid_file=%1$s/external.pid\nunix_socket_directories=%2$s\nport=" PORT "\n"
        "listen_addresses=\narchive_mode=off\nlogging_collector=off\nlog_destination=stderr",
        cluster->data, cluster->home);
    return g_strsplit(lines, "\n", 0);
}

static bool has_server(const char *bindir)
{
    g_autofree char *postgres = g_build_filename(bindir, "postgres", NULL);
    g_autofree char *initdb = g_build_filename(bindir, "initdb", NULL);
    return access(postgres, X_OK) == 0 && access(initdb, X_OK) == 0;
}

static char *newest_bindir(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, GLOB_BRACE, NULL, &found);
    const char *newest = NULL;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (has_server(found.gl_pathv[i]) && (!newest || strverscmp(found.gl_pathv[i], newest) > 0))
            newest = found.gl_pathv[i];
    char *bindir = g_strdup(newest);
    globfree(&found);
    return bindir;
}

/*
 * The servers that `make demo` unpacks. Any user could create that directory, so it must be ours.
 */
static char *unpacked_bindir(void)
{
    g_autofree char *cache =
        geteuid() ? g_strdup_printf(SERVER_CACHE "-%u", geteuid()) : g_strdup(SERVER_CACHE);
    g_autofree char *pattern = g_build_filename(cache, "[0-9]*", "bin", NULL);
    struct stat status;
    bool is_ours = lstat(cache, &status) == 0 && S_ISDIR(status.st_mode) &&
                   status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
    return is_ours ? newest_bindir(pattern) : NULL;
}

/* The directory of the `postgres` on PATH, or else of the newest installed or unpacked server. */
static char *find_bindir(void)
{
    g_autofree char *on_path = g_find_program_in_path("postgres");
    g_autofree char *program = on_path ? realpath(on_path, NULL) : NULL;
    g_autofree char *beside = program ? g_path_get_dirname(program) : NULL;
    if (beside && has_server(beside))
        return g_steal_pointer(&beside);
    return newest_bindir("/usr/{lib/postgresql/,pgsql-}*/bin") ?: unpacked_bindir();
}

static bool choose_bindir(struct throwaway *cluster, GError **error)
{
    const char *named = cluster->recipe.bindir;
    cluster->bindir = named ? g_canonicalize_filename(named, NULL) : find_bindir();
    return (cluster->bindir && has_server(cluster->bindir)) ||
           fail(error,
                "cannot find postgres and initdb in %s" HINT
                "install PostgreSQL, or name their directory, as in --bindir "
                "/usr/lib/postgresql/15/bin",
                named ? named : "PATH or the usual places");
}

static bool make_home(struct throwaway *cluster, GError **error)
{
    cluster->user = (struct passwd){.pw_uid = geteuid(), .pw_gid = getegid()};
    if (geteuid() == 0) {
        const struct passwd *nobody = getpwnam("nobody");
        if (!nobody)
            return fail(error, "PostgreSQL cannot run as root, and there is no user nobody" HINT
                               "run this as another user");
        cluster->user = (struct passwd){.pw_uid = nobody->pw_uid, .pw_gid = nobody->pw_gid};
    }
    cluster->home = g_build_filename(cluster->scratch.path, "cluster", NULL);
    cluster->data = g_build_filename(cluster->home, "data", NULL);
    /* Authentication is "trust", so only the server's user may reach the socket. */
    return (mkdir(cluster->home, S_IRWXU) == 0 &&
            chown(cluster->home, cluster->user.pw_uid, cluster->user.pw_gid) == 0) ||
           fail(error, "cannot make %s: %s", cluster->home, g_strerror(errno));
}

/* Not for the server's user's directory, where that user could plant a link for root. */
static bool write_server_file(const struct throwaway *cluster, const char *path, const char *bytes,
                              gsize length, GError **error)
{
    return g_file_set_contents_full(path, bytes, (gssize)length, G_FILE_SET_CONTENTS_NONE,
                                    S_IRUSR | S_IWUSR, error) &&
           (chown(path, cluster->user.pw_uid, cluster->user.pw_gid) == 0 ||
            fail(error, "cannot give %s to the server's user: %s", path, g_strerror(errno)));
}

/* The server's user may be unable to read the original. */
static bool copy_library(struct throwaway *cluster, GError **error)
{
    g_autofree char *bytes = NULL;
    gsize length;
    cluster->library = g_build_filename(cluster->scratch.path, "libpg_lockscope.so", NULL);
    return g_file_get_contents(cluster->recipe.library, &bytes, &length, error) &&
           write_server_file(cluster, cluster->library, bytes, length, error);
}

static bool write_configuration(const struct throwaway *cluster, GError **error)
{
    g_autofree char *text =
        g_strdup_printf("include 'cluster/data/postgresql.conf'\nmax_connections = %u\n%s\n",
                        MAX(USUAL_CONNECTIONS, cluster->recipe.clients + SPARE_CONNECTIONS),
                        cluster->recipe.config ?: "");
    g_autofree char *path = g_build_filename(cluster->scratch.path, "postgresql.conf", NULL);
    return write_server_file(cluster, path, text, strlen(text), error);
}

static void point_clients_here(const struct throwaway *cluster)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_regex_match_simple("^PG(?!OPTIONS$)[A-Z]", *name, G_REGEX_RAW, 0))
            g_unsetenv(*name);
    g_setenv("PGDATA", cluster->data, TRUE);
    g_setenv("PGHOST", cluster->home, TRUE);
    g_setenv("PGPORT", PORT, TRUE);
    g_setenv("PGUSER", SUPERUSER, TRUE);
    g_setenv("PGDATABASE", "postgres", TRUE);
    g_autofree char *path = g_strjoin(":", g_getenv("PATH") ?: "/usr/bin", cluster->bindir, NULL);
    g_setenv("PATH", path, TRUE);
}

static bool fail_interrupted(GError **error)
{
    return fail(error, "interrupted; the throwaway cluster is removed");
}

static bool await_end(struct job *job, GError **error)
{
    while (child_is_running(&job->child))
        if (!interrupt_sleep(JOB_POLL_NS))
            return fail_interrupted(error);
    return true;
}

char *throwaway_program(const struct throwaway *cluster, const char *name, GError **error)
{
    g_autofree char *program = g_canonicalize_filename(name, cluster->bindir);
    if (access(program, X_OK) == 0)
        return g_steal_pointer(&program);
    fail(error, "there is no %s in %s" HINT "install PostgreSQL's client and contrib packages",
         name, cluster->bindir);
    return NULL;
}

bool throwaway_run(struct throwaway *cluster, char **command, const struct passwd *user,
                   const char *what, const char *hint, GError **error)
{
    g_autofree char *program = throwaway_program(cluster, command[0], error);
    if (!program)
        return false;
    char *name = command[0];
    command[0] = program;
    struct job *job = job_start(
        &cluster->scratch,
        &(struct job_request){.command = command, .user = user, .end_signal = SIGTERM}, error);
    command[0] = name;
    return job && await_end(job, error) &&
           (job->child.status == 0 || job_fail(job, what, hint, error));
}

bool throwaway_create(struct throwaway *cluster, const struct throwaway_recipe *recipe,
                      GError **error)
{
    *cluster = (struct throwaway){.recipe = *recipe};
    if (!choose_bindir(cluster, error) || !scratch_open(&cluster->scratch, error))
        return false;
    if (strpbrk(cluster->scratch.path, " :,\n"))
        return fail(error, "a cluster cannot run under a path with a space, colon or comma" HINT
                           "name another place in TMPDIR");
    if (!make_home(cluster, error) || !copy_library(cluster, error) ||
        !write_configuration(cluster, error))
        return false;
    point_clients_here(cluster);
    return throwaway_run(
        cluster,
        (char *[]){"initdb", "-U", SUPERUSER, "-A", "trust", "-E", "UTF8", "--no-locale",
                   "--no-sync", NULL},
        &cluster->user, "initdb failed",
        "the server's user (nobody, for root) must be able to reach --bindir and TMPDIR", error);
}

static char **server_command(const struct throwaway *cluster, const char *program,
                             const char *option, char **settings)
{
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_autofree char *file =
        g_strdup_printf("config_file=%s/postgresql.conf", cluster->scratch.path);
    g_auto(GStrv) fixed = fixed_settings(cluster);
    g_strv_builder_add_many(command, program, option, NULL);
    for (char **setting = settings; *setting; setting++)
        g_strv_builder_add_many(command, "-c", *setting, NULL);
    for (char **setting = fixed; *setting; setting++)
        g_strv_builder_add_many(command, "-c", *setting, NULL);
    g_strv_builder_add_many(command, "-c", file, NULL);
    return g_strv_builder_end(command);
}

bool throwaway_check(struct throwaway *cluster, char **settings, GError **error)
{
    g_auto(GStrv) fixed = fixed_settings(cluster);
    for (char **setting = settings; *setting; setting++)
        for (char **own = fixed; *own; own++)
            if (g_ascii_strncasecmp(*setting, *own, strcspn(*own, "=") + 1) == 0)
                return fail(error,
                            "%.*s is fixed on a throwaway cluster, to keep it away from your own "
                            "servers" HINT "leave it out",
                            (int)strcspn(*own, "="), *own);
    g_auto(GStrv) command = server_command(cluster, "postgres", "-Cport", settings);
    return throwaway_run(cluster, command, &cluster->user, "the server refuses these settings",
                         cluster->recipe.config_hint, error);
}

static bool shut_down(struct throwaway *cluster, GError **error)
{
    struct job *server = g_steal_pointer(&cluster->server);
    live_close(&cluster->live);
    if (!server || !child_is_running(&server->child))
        return true;
    kill(server->child.pid, SIGINT);
    return await_end(server, error);
}

bool throwaway_start(struct throwaway *cluster, char **settings, GError **error)
{
    if (!shut_down(cluster, error))
        return false;
    g_autofree char *program = g_build_filename(cluster->bindir, "postgres", NULL);
    g_auto(GStrv) command = server_command(cluster, program, NULL, settings);
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), "LD_PRELOAD", cluster->library, TRUE);
    cluster->server =
        job_start(&cluster->scratch,
                  &(struct job_request){command, environment, &cluster->user, SIGQUIT}, error);
    if (!cluster->server)
        return false;
    while (PQping("connect_timeout=2") != PQPING_OK) {
        if (!child_is_running(&cluster->server->child))
            return job_fail(cluster->server, "the throwaway cluster did not start",
                            cluster->recipe.config_hint, error);
        if (!interrupt_sleep(JOB_POLL_NS))
            return fail_interrupted(error);
    }
    const struct server server = {cluster->server->child.pid, cluster->user.pw_uid,
                                  cluster->user.pw_gid};
    if (!live_open(&cluster->live, &server, error))
        return false;
    if (!cluster->live.segment)
        return fail(error,
                    "the throwaway cluster could not load %s" HINT
                    "if that file system is mounted noexec, name another in TMPDIR",
                    cluster->library);
    return live_require_active(&cluster->live, error);
}

bool throwaway_run_script(struct throwaway *cluster, const char *sql_file, const char *what,
                          const char *hint, GError **error)
{
    char *command[] = {"psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", "-f", (char *)sql_file, NULL};
    return throwaway_run(cluster, command, NULL, what, hint, error);
}

bool throwaway_fill(struct throwaway *cluster, GError **error)
{
    if (cluster->recipe.init_file)
        return throwaway_run_script(cluster, cluster->recipe.init_file, "the --init file failed",
                                    "correct it", error);
    g_autofree char *scale = g_strdup_printf("%u", cluster->recipe.scale);
    return throwaway_run(cluster, (char *[]){"pgbench", "-i", "-q", "-s", scale, NULL}, NULL,
                         "pgbench could not make its tables",
                         "lower --scale, or name a larger disk in TMPDIR", error);
}

void throwaway_remove(struct throwaway *cluster)
{
    live_close(&cluster->live);
    scratch_close(&cluster->scratch);
    g_free(cluster->bindir);
    g_free(cluster->home);
    g_free(cluster->data);
    g_free(cluster->library);
}
