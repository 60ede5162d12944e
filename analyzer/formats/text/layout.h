/* The pieces of a text report, laid out for a terminal. */
#pragma once

#include <stdio.h>

#include "analyzer/model/profile.h"

#define PAGE_COLUMNS 100
#define LAYOUT_BAR_COLUMNS 25

/* How wide a terminal shows the text. */
int columns_of(const char *text);

/* A line for each of the profile's rows, with stacks and queries underneath. */
void layout_table(FILE *out, const struct profile *profile);

/* Innermost first, wrapped to the page. Frames beyond `most_frames` are only counted. */
void layout_stack(FILE *out, int indent, const struct call_stack *stack, size_t most_frames);

/* A label, and beside it a text that is wrapped at spaces. */
void layout_field(FILE *out, int indent, const char *label, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The same, with a percentage before the text. */
void layout_share(FILE *out, int indent, const char *label, uint64_t part, uint64_t whole,
                  const char *text);

/* A space and a bar, unless the value is 0. Returns the columns taken. */
int layout_bar(FILE *out, uint64_t value, uint64_t largest);

void layout_histogram(FILE *out, int indent, const struct histogram *histogram);

/* The text, and a rule to the edge of the page. */
void layout_heading(FILE *out, const char *text);
