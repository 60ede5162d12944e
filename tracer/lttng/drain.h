/* Emptying a server's rings into LTTng. */
#pragma once

#include "tracer/snapshot/dictionary.h"

/* Time for a process to finish a record that it began just before the recording went off. */
#define LAST_RECORDS_US 5000

extern struct drained {
    uint64_t waits, longest_wait_ns;
    bool is_corrupted; /* the segment; from then on, nothing is taken from it */
} drained;

/* Defines the ids that the trace uses. */
extern struct dictionary *dictionary;

/* Throws away what the rings hold. Waits that ended before now will be left out. */
void drain_start(const struct live *live, bool raw_queries);

/* Empties every ring once. Returns how many bytes the fullest one held. */
size_t drain_rings(void);

/* Watches a ring for one wait, and later tells whether that has come through. */
void drain_watch(uint32_t index, uint64_t start_ns);
bool drain_has_delivered(uint32_t index);

void trace_wait(const struct wait_context *context, const struct wait_record *record);

/* Tells `record` of the relations that have appeared, so that it can look up their names. */
void drain_send_relations(bool may_block);
