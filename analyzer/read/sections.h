/*
 * Makes one story of the sections of many parts and recordings: each counts once, what lies outside
 * them is passed over, and all times are moved to the clock of the first recording.
 */
#pragma once

#include "analyzer/read/locate.h"
#include "analyzer/read/replay.h"

struct sections;

struct sections *sections_new(struct profile *profile);

/* Completes the profile, and frees them. */
void sections_finish(struct sections *sections);

/* The events that follow are of this part, of which earlier sections are not wanted. */
void sections_enter_part(struct sections *sections, const struct trace_part *part,
                         uint64_t first_section);

/* The sections of a recording must come in their order. May change the event. */
bool sections_take(struct sections *sections, struct event *event, GError **error);

/* If the error tells of damage, notes that in the overview, clears it and returns true. */
bool overview_take_damage(struct overview *overview, const char *place, GError **error);

/* After the last part of a recording. */
void sections_end_recording(struct sections *sections, const struct ending *ending);
