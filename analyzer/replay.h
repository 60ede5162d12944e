/* Follows a trace's events: keeps what each id means, and adds the waits to a profile. */
#pragma once

#include "analyzer/events.h"
#include "analyzer/profile.h"

struct replay;

struct replay *replay_new(struct profile *profile);
void replay_free(struct replay *replay);

/* Fails if the event breaks the rules of tracer/schema.h. */
bool replay_event(struct replay *replay, const struct event *event, GError **error);
