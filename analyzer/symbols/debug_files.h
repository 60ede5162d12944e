/* Finds debug files by build id. A path that a trace names is never opened. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdbool.h>

/* Has the process search these, at any depth, before the system's. The list may be NULL. */
bool debug_files_search(char **directories, GError **error);

/* Says on stderr if nothing in them has been asked for. */
void debug_files_warn_if_unused(void);

struct debug_file {
    int descriptor;
    Elf *elf;
    bool has_dwarf; /* otherwise it has only symbols */
};

/*
 * A file that has this build id and something to tell, or NULL. It stays open. `also_at` is one
 * more place to look, and may be NULL.
 */
const struct debug_file *debug_file_find(const char *build_id, const char *also_at);

/* In hexadecimal; NULL unless the length is positive. */
char *build_id_text(const void *bytes, ssize_t length);
