/* The statement that this process is running. */
#pragma once

#include "preload/hooks.h"
#include "preload/ring.h"

#pragma GCC visibility push(hidden)

extern const struct hook statement_hooks[];

/* For a process that is attached in the middle of one. */
void statement_adopt(void);

/* Scrubs it on the first call. Its hash is 0 if there is none. */
const struct query_record *statement_query(void);

/* What the last of those calls gave, which may be an earlier statement. */
extern struct query_record last_query;

#pragma GCC visibility pop
