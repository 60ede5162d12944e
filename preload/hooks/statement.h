/* The statement that this process is running. */
#pragma once

#include "preload/abi/ring.h"

/* Picks up the statement that a process is already running when it is attached. */
void statement_adopt(void);

/* The statement, scrubbed on the first call. Its hash is 0 if there is none. */
const struct query_record *statement_query(void);

/*
 * The server's query id, or 0 if that could depend on text that we hide. A utility statement's id
 * is an unsalted hash that covers its literals, so a password could be guessed from it.
 */
uint64_t statement_query_id(void);

/* What the last call of statement_query gave, which may be an earlier statement. */
extern struct query_record last_query;
