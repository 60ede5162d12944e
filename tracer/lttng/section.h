/* A recording, as a run of sections that can each be read alone; see ../schema.h. */
#pragma once

#include "tracer/record/recorder.h"

struct progress {
    uint64_t time_ns;
    uint64_t waits, lost_waits; /* since the recording began */
    uint64_t oldest_open_ns;    /* the age of the longest wait in progress */
};

/* Switches the server's recording on, and begins the first section. */
void sections_start(const struct live *live, bool raw_queries);

void section_sample_activity(void);
struct progress section_mark_progress(void);

uint64_t section_age_ns(void);

void section_end(bool with_unfinished_waits);
/* The new section begins at the time when the last one ended. */
void section_begin(void);

/* Switches recording off, and ends the last section. */
struct progress sections_finish(void);
