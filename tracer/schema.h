/*
 * What a trace means. The events and their fields are in event_table.h.
 *
 * Decoding time grows with the number of fields, so all that waits have in common is defined once,
 * as a context, and a wait refers to it by id. Everything is defined before it is used. A later
 * definition of an id replaces the earlier one from there on, which keeps ids below
 * SCHEMA_ID_LIMIT and memory bounded on both sides. A definition captures what the ids in it meant
 * at that moment. Id 0 is never defined, and means unknown.
 *
 * A recording is a run of sections, each from a `begin` to a final `progress`, and each complete
 * with its own definitions, totals and counts of losses. A section begins at the time when the one
 * before it ended. A chunk holds one section, and a snapshot or a stream many. There, sections may
 * be missing, or lack their beginning: what lies outside a section is passed over. Snapshots can
 * overlap, and then share sections.
 *
 * All times are nanoseconds on the recording host's monotonic clock.
 */
#pragma once

#include "preload/abi/wait_kinds.h"

#define SCHEMA_PROVIDER "pg_lockscope"
#define SCHEMA_VERSION 1
#define SCHEMA_ID_LIMIT (1u << 20)

#define SCHEMA_NO_BLOCK 0xffffffffu

/*
 * In the trace's directory, and in each chunk's and snapshot's, if the recorder could connect.
 * Names come later than the waits that need them, and a reader can have this first. A relation that
 * was not found is left out.
 *
 *   {"databases": [{"oid": 5, "name": "postgres"}],
 *    "relations": [{"database": 5, "number": 16390, "is_file": true, "name": "click_at"}]}
 */
#define SCHEMA_NAMES_FILE "names.json"

/*
 * In a snapshot's directory. Sections that ended before since_ns are older than was asked for.
 *
 *   {"since_ns": 123456789, "reason": "a wait of 61.2 ms"}
 */
#define SCHEMA_SNAPSHOT_FILE "snapshot.json"

/*
 * In the trace's directory, if the recording ended unasked. The numbers are the server's counters
 * then, as in `baseline`; they are left out if the segment was corrupted.
 *
 *   {"reason": "lttng-consumerd ended during the recording", "waits": 1234, "wait_ns": 56789}
 */
#define SCHEMA_ENDING_FILE "ending.json"

/* The name of a streamed session at the relay daemon. */
#define SCHEMA_SESSION "pg_lockscope"
