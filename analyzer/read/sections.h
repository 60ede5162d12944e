/*
 * Joins the sections of all parts and recordings into one sequence. A section that is in several
 * parts counts once, events outside any section are skipped, and all times are moved to the clock
 * of the first recording.
 */
#pragma once

#include "analyzer/read/locate.h"
#include "analyzer/read/replay.h"

struct sections;

struct sections *sections_new(struct profile *profile);

/* Completes the profile, and frees `sections`. */
void sections_finish(struct sections *sections);

/* The events that follow come from this part. Its sections before first_section are skipped. */
void sections_enter_part(struct sections *sections, const struct trace_part *part,
                         uint64_t first_section);

/* The sections of a recording must come in their order. May change the event. */
bool sections_take(struct sections *sections, struct event *event, GError **error);

/* If the error tells of damage, notes that in the overview, clears it and returns true. */
bool overview_take_damage(struct overview *overview, const char *place, GError **error);

/* After the last part of a recording. */
void sections_end_recording(struct sections *sections, const struct ending *ending);
