/*
 * A running server keeps its library when the tool is upgraded, so both must agree on where each
 * field of the segment lies. These are the offsets of SEGMENT_FORMAT 1, on every CPU. A change that
 * fails here needs a new format number, for which the tool asks for a restart of the server.
 */
#include "preload/abi/ring.h"

#define SIZE(type, bytes) _Static_assert(sizeof(struct type) == (bytes), #type)
#define OFFSET(type, field, bytes) _Static_assert(offsetof(struct type, field) == (bytes), #field)

_Static_assert(SEGMENT_FORMAT == 1, "write down the offsets of the new format");

SIZE(name_table, 266240);
SIZE(raw_stack, 1040);
SIZE(wait_target, 40);
SIZE(wait_context, 80);
SIZE(wait_times, 48);
SIZE(query, 1032);
SIZE(current_wait, 2208);
SIZE(lock_totals, 80);
SIZE(ring, 256);
SIZE(held_locks, 8208);
SIZE(slot_space, 327680);
SIZE(controls, 640);
SIZE(settings, 4520);
SIZE(structure, 24);
SIZE(context_record, 96);
SIZE(wait_record, 72);
SIZE(release_record, 32);
OFFSET(slot, backend_type, 256);
OFFSET(slot, releasing_since_ns, 264);
OFFSET(slot, runs, 272);
OFFSET(slot, wait, 384);
OFFSET(slot, held, 2592);
OFFSET(slot, locks, 10800);
OFFSET(controls, recording, 520);
OFFSET(controls, is_inert, 529);
OFFSET(segment, format, 8);
OFFSET(segment, library_version, 16);
OFFSET(segment, active, 112);
OFFSET(segment, notice, 882);
OFFSET(segment, blind_spots, 1394);
OFFSET(segment, acquire_frame, 1400);
OFFSET(segment, controls, 1536);
OFFSET(segment, settings, 2176);
OFFSET(segment, checkpoint_start_ns, 6696);
OFFSET(segment, slots_allocated, 6712);
OFFSET(segment, untracked_processes, 6720);
OFFSET(segment, owners, 6728);
OFFSET(segment, locks, 39496);
OFFSET(segment, labels, 305736);
OFFSET(segment, structures, 571976);
OFFSET(segment, woken_ns, 584264);
OFFSET(segment, spaces, 655360);
