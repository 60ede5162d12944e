/*
 * Finds the CTF traces in a directory, and the JSON files that the recorder wrote above them.
 * LTTng puts its files some levels down, as in archives/CHUNK/ust/uid/26/64-bit.
 */
#pragma once

#include <fts.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Why a recording ended early, and the server's counters at that time, or 0. */
struct ending {
    const char *reason; /* interned, or NULL */
    uint64_t waits, wait_ns;
};

/* One CTF trace: a whole recording, a chunk, a snapshot, or what a relay daemon has stored. */
struct trace_part {
    char *directory;
    char *names_directory; /* NULL if there are no names */
    bool has_damaged_snapshot_file;
    uint64_t since_ns;    /* a snapshot's sections that ended before this are not wanted */
    const char *reason;   /* why the snapshot was saved; interned, or NULL */
    struct ending ending; /* of its whole recording */
};

/* The parts at or below `path`, by name: at least one. */
GPtrArray *locate_parts(const char *path, GError **error);

/* Visits what lies at and below `path`, without following links, until the visitor fails. */
typedef bool file_visitor(const FTSENT *entry, void *data, GError **error);
bool walk_files(const char *path, file_visitor *visit, void *data, GError **error);

/* `cause` is an errno. */
bool fail_to_open(GError **error, const char *path, int cause);

/* Whether the path is another user's link to something that is not that user's own. */
bool link_is_misleading(const char *path);
