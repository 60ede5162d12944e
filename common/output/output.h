/* The new file that -o names. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* Only spares the user a long wait in vain. Nothing is created until there is a result. */
bool output_check(const char *path, GError **error);

FILE *output_create(const char *path, GError **error);

/* Removes the file if any write to it has failed. */
bool output_close(FILE *out, const char *path, GError **error);
