/* Finds debug files by build id. A path that a trace names is never opened. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdbool.h>

/* Adds directories that are searched, at any depth, before the system's. The list may be NULL. */
bool debug_files_search(char **directories, GError **error);

/* Warns on stderr if no file in those directories had a build id that was looked for. */
void debug_files_warn_if_unused(void);

struct debug_file {
    int descriptor;
    Elf *elf;
    bool has_dwarf; /* otherwise it has only symbols */
};

/*
 * A file that has this build id and DWARF or symbols, or NULL. It stays open. `also_at` is one
 * more place to look, and may be NULL.
 */
const struct debug_file *debug_file_find(const char *build_id, const char *also_at);
