/* Follows a trace's events: checks their numbers, and adds what they tell to a profile. */
#pragma once

#include "analyzer/events.h"
#include "analyzer/profile.h"

struct replay;

/* `catalog` may be NULL. */
struct replay *replay_new(struct profile *profile, const struct catalog *catalog);
void replay_free(struct replay *replay);

/* Fails if the event breaks the rules of tracer/schema.h. */
bool replay_event(struct replay *replay, const struct event *event, GError **error);
