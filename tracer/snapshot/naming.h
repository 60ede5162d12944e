/* Gives the waits in the slots the names that a trace of them would have. */
#pragma once

#include "analyzer/model/open_waits.h"
#include "tracer/snapshot/waiters.h"

struct naming *naming_new(const struct live *live);
void naming_free(struct naming *naming);

/* Only the lock and its kind. */
struct context naming_lock(struct naming *naming, uint32_t lock);

/*
 * The open ones among `waiters`, as `struct open_wait`, oldest first. Queries are scrubbed, even if
 * a recording has asked for raw ones. Relations and databases are still numbers.
 */
GArray *naming_waits(struct naming *naming, GArray *waiters, uint64_t time_ns);

/* Asks the server for the names of new relations and databases, and waits at most so long. */
void naming_look_up(struct naming *naming, const GArray *open_waits, uint64_t patience_ns);

/* Puts in the names that are known by now. The result is transient. */
struct context naming_with_relation(const struct naming *naming, struct context context);
