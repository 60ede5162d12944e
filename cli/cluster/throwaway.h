/*
 * A cluster of our own, with the library preloaded. It listens only on a private socket, runs as
 * `nobody` if we are root, and is stopped and removed however this process ends.
 */
#pragma once

#include "cli/cluster/scratch.h"
#include "tracer/server/live.h"

struct throwaway_recipe {
    const char *library;
    const char *bindir;      /* NULL to look for one */
    char *config;            /* lines to add to postgresql.conf; may be NULL */
    const char *config_hint; /* the hint to give if the server refuses its settings */
    const char *init_file;   /* for psql; if NULL, pgbench makes its tables */
    unsigned scale;          /* of those tables */
    unsigned clients;        /* max_connections is raised to fit them */
};

struct throwaway {
    struct throwaway_recipe recipe;
    struct scratch scratch;
    struct passwd user;
    char *bindir, *home, *data, *library;
    struct job *server; /* NULL while it is stopped */
    struct live live;
};

/*
 * Leaves it stopped and empty. Points this process's PG* variables at it, and adds its programs to
 * the end of PATH. Call throwaway_remove even if this fails. All of these fail on Ctrl-C.
 */
bool throwaway_create(struct throwaway *cluster, const struct throwaway_recipe *recipe,
                      GError **error);

/* Whether the server would take these settings: a NULL-ended list of "name=value". */
bool throwaway_check(struct throwaway *cluster, char **settings, GError **error);

/* Shuts it down first if it is running. */
bool throwaway_start(struct throwaway *cluster, char **settings, GError **error);

/* The path of one of PostgreSQL's programs. An absolute name stays as it is. */
char *throwaway_program(const struct throwaway *cluster, const char *name, GError **error);

/* Runs one of those programs to its end. If it fails, the message begins with `what`. */
bool throwaway_run(struct throwaway *cluster, char **command, const struct passwd *user,
                   const char *what, const char *hint, GError **error);

bool throwaway_run_script(struct throwaway *cluster, const char *sql_file, const char *what,
                          const char *hint, GError **error);

/* Loads the init file, or pgbench's tables, into the running server. */
bool throwaway_fill(struct throwaway *cluster, GError **error);

void throwaway_remove(struct throwaway *cluster);
