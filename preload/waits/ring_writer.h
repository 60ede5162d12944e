/* Writing to this process's ring, where a stack, query or context is sent only once. */
#pragma once

#include "preload/abi/ring.h"

/* Returns the stack's or query's hash if the recorder has it or will, and otherwise 0. */
uint64_t ring_send_stack(struct stack_record *record);
uint64_t ring_send_query(const struct query_record *record);

/* These fill in the record's context. What does not fit is counted as lost. */
void ring_send_wait(const struct wait_context *context, struct wait_record *record);
void ring_count_lost(uint64_t waits, uint64_t wait_ns);
void ring_send_release(const struct wait_context *context, struct release_record *record);
