/* Errors outside the server: a GError whose message may end in a line "hint: the way out". */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets *error and returns false. Write the hint into the format, after HINT. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define HINT "\nhint: "

/* Prints the error to stderr as plain text, and returns the exit status for it. */
int print_failure(const GError *error);
