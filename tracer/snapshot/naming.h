/* What the slots say, in the terms in which the analyzer groups and renders a trace's waits. */
#pragma once

#include "analyzer/model/context.h"
#include "tracer/snapshot/holders.h"

struct naming;

struct naming *naming_new(const struct live *live);
void naming_free(struct naming *naming);

/* After this, contexts from earlier calls are valid only if they were kept: see context.h. */
void naming_sweep(struct naming *naming);

/* Only the lock and its kind. */
struct context naming_lock(struct naming *naming, uint32_t lock);

/* The query is scrubbed, even if a recording has asked for raw ones. */
struct context naming_wait(struct naming *naming, const struct current_wait *wait);

/* The pid, backend type and mode, and a stack that reaches as far as the site. */
struct context naming_holder(struct naming *naming, const struct holder *holder);
