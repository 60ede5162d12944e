/*
 * Divides each queued wait among the processes that held its lock meanwhile. Their releases come
 * through other rings, and may be later in the trace than the wait. So a wait is held back until
 * the recorder says that everything up to its end has been written: until it has settled.
 */
#pragma once

#include "analyzer/count/profile_set.h"

struct divider;

struct divider *divider_new(struct profile_set *profiles);
void divider_free(struct divider *divider);

/* Releases are known only from this time on. Flushes the waits from before. */
void divider_begin(struct divider *divider, uint64_t time_ns);

/* Waits that were not queued have no holder, and go straight to the profiles. */
void divider_add_waits(struct divider *divider, struct context_ref *waiter,
                       const struct traced_waits *waits);

void divider_add_release(struct divider *divider, struct context_ref *releaser, uint64_t address,
                         uint64_t time_ns);

/* Releases that have not settled may be lost. With `goes_on`, so may all until the next call. */
void divider_note_loss(struct divider *divider, bool goes_on);

/* As in the `progress` event. Divides the waits that have settled. */
void divider_progress(struct divider *divider, uint64_t time_ns, uint64_t settled_ns,
                      uint64_t open_since_ns);

/* Divides all waits that are held back. Their time that has not settled gets no holder. */
void divider_flush(struct divider *divider);
