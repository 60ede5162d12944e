/* What the targets share. Each makes any bytes plausible, so random ones serve as seeds. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Each target has this, and calls the others from it. Past its end, the input reads as zeros. */
void fuzz_one(void);

size_t input_left(void);
uint8_t take_byte(void);
uint64_t take_bits(size_t bytes);
#define TAKE_FROM(array) (array)[take_byte() % G_N_ELEMENTS(array)]

/* Mostly `usual`, and now and then any number, or one at the edge of a type. */
uint64_t take_odd(uint64_t usual);

/* Of any order of magnitude, up to a few seconds. */
uint64_t take_ns(void);

/* Mostly a name that a server could give, or else any bytes. It lasts for this input. */
const char *take_text(void);
GBytes *take_rest(void);

/* Runs a verb, and checks that what it prints is valid in its format, and safe for a terminal. */
void check_verb(int (*verb)(int, char **, GError **), const char *format, const char **arguments);

/* The same for what is printed to stdout between the two. */
void output_begin(void);
void output_check_as(const char *format);
