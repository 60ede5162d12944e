/* Taking the literals and comments out of SQL. */
#pragma once

#include <stddef.h>

/*
 * Writes the statement with `?` for each literal, runs of them and of like rows folded, and single
 * spaces. The text may stop anywhere. Where it cannot be read for certain, or does not fit, the
 * result ends in "...". Returns its length, which is less than `size`, which is at least 8.
 */
size_t scrub_statement(const char *text, char *out, size_t size);
