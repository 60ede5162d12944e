/* The options with which `report` and `diff` choose waits. */
#pragma once

#include "analyzer/filter.h"

void filter_options_clear(struct filter_options *options);
typedef struct filter_options FilterOptions;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FilterOptions, filter_options_clear)

/* Entries for an array of GOptionEntry. */
// clang-format off
#define FILTER_OPTION_ENTRIES(options)                                                             \
    {"where", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(options).where,                                 \
     "Count only waits with this value of a key, or with != without it", "KEY=VALUE"},             \
    {"since", 0, 0, G_OPTION_ARG_FILENAME, &(options).since,                                       \
     "Count from 10s after the start, or from 14:03:20", "TIME"},                                  \
    {"until", 0, 0, G_OPTION_ARG_FILENAME, &(options).until, "Count up to this time", "TIME"},     \
    {"min-wait", 0, 0, G_OPTION_ARG_FILENAME, &(options).min_wait,                                 \
     "Count only waits of at least this length, such as 10ms", "TIME"}
// clang-format on
