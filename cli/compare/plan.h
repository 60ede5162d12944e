/* Turning the options of `compare` into its plan. */
#pragma once

#include "cli/compare/comparison.h"

#define DEFAULT_RESTARTS 6
#define DEFAULT_SCALE 10

struct compare_options {
    char **strategies[FAMILY_COUNT], **clients, **settings;
    char *duration, *slice, *restarts, *format, *output;
    gboolean throwaway;
    char *bindir, *config, *init, *scale;
    struct server_choice server;
};

/* The plan comes with its command. */
bool compare_plan_read(const struct compare_options *options, struct plan *plan, GError **error);
