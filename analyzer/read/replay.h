/* Follows a trace's events: checks their numbers, and adds what they tell to a profile. */
#pragma once

#include "analyzer/model/profile.h"
#include "analyzer/read/events.h"

struct replay;

struct replay *replay_new(struct profile *profile);
void replay_free(struct replay *replay);

/* For the sections that begin from now on. It may be NULL. */
void replay_use_catalog(struct replay *replay, const struct catalog *catalog);

/* Takes the events of sections. After one that breaks tracer/schema.h, only a `begin` may come. */
bool replay_event(struct replay *replay, const struct event *event, GError **error);

/* Counts the waits that were held back in case more events came. */
void replay_finish(struct replay *replay);

/* If the last section has no end: what the server's last counters have beyond it counts as lost. */
void replay_count_missing(struct replay *replay, uint64_t waits, uint64_t wait_ns);
