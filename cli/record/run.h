/* Runs one recording: creates the trace, shows progress, runs COMMAND and prints the summary. */
#pragma once

#include "tracer/record/recorder.h"

struct record_plan {
    struct recorder_request request;
    char *path;     /* NULL for a name with the time in it */
    char **command; /* may be empty */
};

/* The caller holds the claim on JOB_RECORD. Closes `live`, and returns the command's status. */
int record_run(const struct record_plan *plan, struct live *live, GError **error);
