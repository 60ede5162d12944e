/* A running server's segment, seen from outside. Nothing read from it is trusted. */
#pragma once

#include "preload/abi/segment.h"
#include "tracer/server/server.h"

struct live {
    struct server server;
    int descriptor;
    struct segment *segment;
    uint32_t slot_count, *slots_seen;
};

/* Succeeds without a segment, leaving it NULL, if the server simply lacks the library. */
bool live_open(struct live *live, const struct server *server, GError **error);
bool live_map(struct live *live, int descriptor, GError **error);
/* Also ends any claim. */
void live_close(struct live *live);

/* Fails with the reason, and the way out, unless the hooks are in place. */
bool live_require_active(const struct live *live, GError **error);

/* Jobs that only one process at a time may do. The kernel ends a claim when its holder dies. */
enum live_job { JOB_RECORD, JOB_COMPARE };
bool live_claim(const struct live *live, enum live_job job);
bool live_is_claimed(const struct live *live, enum live_job job);

/* A recording has a number of its own; 0 is none. Returns the one that was on. */
uint32_t live_switch_recording(const struct live *live, uint32_t recording, bool raw_queries);

/* Raw queries stop two seconds after the last call, in case the whole recorder is killed. */
void live_renew_raw_queries(const struct live *live);

/* How many slots have ever had an owner. */
uint32_t live_slots(const struct live *live);

bool live_has_slot(const struct live *live, pid_t inner_pid);

/* The pid_t of each of the postmaster's children that has no slot, and so shows us nothing. */
GArray *live_uncovered(const struct live *live);

/* How many processes show us nothing: those that found no slot, or that `attach` has left out. */
uint64_t live_unseen_processes(const struct live *live);

/* Bits of enum blind_spot. */
uint32_t live_blind_spots(const struct live *live);

/* One more than the highest lock id. */
uint32_t live_lock_count(const struct live *live);

/* A copy of one of the segment's text fields. */
#define LIVE_TEXT(live, field) g_strndup((live)->segment->field, sizeof(live)->segment->field)

/* A copy of a name, or NULL if the id has none. */
char *live_name(const struct name_table *table, uint32_t id, uint64_t *tag);
char *live_lock_name(const struct live *live, uint32_t id);

/* A consistent copy of the wait that a slot's owner is in. False if there is none. */
bool live_current_wait(const struct live *live, uint32_t index, struct current_wait *wait);

/* Whether a process can have written these: no time of a wait reaches past the present. */
bool times_are_possible(const struct wait_times *times, uint64_t now);
