/* Taking the literals and comments out of SQL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How much of the text the server has found correct. */
enum checked {
    CHECKED_NOT_YET, /* the parser has yet to accept it, or a check has failed */
    CHECKED_UNKNOWN,
    CHECKED_SYNTAX,
    CHECKED_NAMES, /* the syntax, and the names in its first statement */
};

/* What the caller knows about the text. */
struct knowledge {
    enum checked checked;
    bool is_cut;           /* the server has more of the text */
    bool is_one_statement; /* including any part that was cut; false if unknown */
};

struct scrubbed {
    size_t length;
    bool id_is_safe; /* no query id of the text's own statements depends on what was hidden */
};

/*
 * Writes the statement with `?` for each literal, runs of them and of like rows folded, and single
 * spaces. The text may stop anywhere. Where it may be mistyped, cannot be read for certain, or does
 * not fit, the result ends in "...". Its length is less than `size`, which is at least 8.
 */
struct scrubbed scrub_checked(const char *text, struct knowledge known, char *out, size_t size);

/* The same for text of which nothing is known. Returns the length. */
size_t scrub_statement(const char *text, char *out, size_t size);
