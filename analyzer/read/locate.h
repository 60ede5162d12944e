/* LTTng puts the CTF files some levels down, as in archives/CHUNK/ust/uid/26/64-bit. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Why a recording ended unasked, and the server's counters then, or 0. */
struct ending {
    const char *reason; /* interned, or NULL */
    uint64_t waits, wait_ns;
};

/* One CTF trace: a whole recording, a chunk, a snapshot, or what a relay daemon has stored. */
struct trace_part {
    char *directory;
    char *names_directory; /* NULL if there are no names */
    bool has_damaged_snapshot_file;
    uint64_t since_ns;
    const char *reason;   /* why the snapshot was saved; interned, or NULL */
    struct ending ending; /* of its whole recording */
};

/* The parts at or below `path`, by name: at least one. */
GPtrArray *locate_parts(const char *path, GError **error);

/* Fails unless it is safe to give the part to libbabeltrace2. */
bool locate_check(const struct trace_part *part, GError **error);

/* Whether the path is another user's link to something that is not that user's own. */
bool link_is_misleading(const char *path);
