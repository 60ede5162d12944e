/* Where a verb's result goes, and in which format: the options -o and --format. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* A file name picks a format if it ends in a dot and the format's name, or in its suffix. */
struct format_name {
    const char *name;
    const char *suffix; /* such as ".txt"; may be NULL */
};

extern const struct format_name text_or_json[];

/*
 * The place in `formats`, which ends in {0}, of the format that --format names, or else of the one
 * that the path picks, or else 0. Both may be NULL. Returns -1 on an error.
 */
int output_choose_format(const struct format_name formats[], const char *name, const char *path,
                         GError **error);

/* "text, json", for help and hints. Not to be freed. */
const char *output_format_list(const struct format_name formats[]);

/* Below, a path of NULL is standard output. Any other must be that of a new file. */

/* Fails early, before a long run, if the file could not be created. Creates nothing. */
bool output_check(const char *path, GError **error);

FILE *output_open(const char *path, GError **error);

/* Removes the file if any write to it has failed. main() checks standard output. */
bool output_close(FILE *out, const char *path, GError **error);
