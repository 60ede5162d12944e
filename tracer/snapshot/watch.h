/* Watching a server: frequent samples of its slots, summed up in a snapshot now and then. */
#pragma once

#include "analyzer/findings/alerts.h"
#include "analyzer/model/breakdown.h"
#include "tracer/snapshot/totals.h"

/* One lock over one interval. The time includes that of the waits which are still open. */
struct lock_row {
    struct context context;
    struct wait_totals totals;
    guint waiting;
};

/* The ways in which a lock's samples are broken down. */
enum sample_aspect {
    SAMPLE_HOLDERS,
    SAMPLE_INSTANCES,
    SAMPLE_RELATIONS,
    SAMPLE_QUERIES,
    SAMPLE_STACKS,
    SAMPLE_ASPECTS
};
extern const struct sample_layout {
    const char *name, *title, *keys;
    guint most_rows;
    const char *unknown; /* what it means that the first key has no value */
} sample_layouts[SAMPLE_ASPECTS];

/* Counted by reference, and never changed. */
struct snapshot {
    struct overview overview; /* the version, the interval and the activity */
    pid_t pid;
    const char *strategies[FAMILY_COUNT];
    guint own_strategies; /* how many locks have another */
    bool is_recording;

    uint64_t wait_ns;
    GArray *locks; /* by falling time lost */
    GArray *waits; /* each `struct open_wait`, oldest first */
    GArray *alerts;

    /* The waits that the samples have met in the last seconds, each with one of its holders. */
    struct breakdown *samples[SAMPLE_ASPECTS];
    uint64_t sampled_ns; /* the time that the samples cover */
};

void snapshot_release(struct snapshot *snapshot);
typedef struct snapshot Snapshot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_release)

/* NULL if the lock was not used in the interval. */
const struct lock_row *snapshot_lock(const struct snapshot *snapshot, const struct context *lock);

struct watch;

/* The first interval begins. */
struct watch *watch_new(const struct live *live);
void watch_free(struct watch *watch);

/* Takes a sample if one is due. Returns when to call again, which is no later than `until_ns`. */
uint64_t watch_sample(struct watch *watch, uint64_t until_ns);

/* Ends the interval and begins the next. Waits at most so long for the names of new relations. */
struct snapshot *watch_snapshot(struct watch *watch, uint64_t patience_ns);

/* Fails if the server has stopped. Its slots can still be read then, but mean nothing. */
bool watch_check_server(const struct watch *watch, GError **error);

/* Fails if the segment is corrupted. Call it between taking a snapshot and showing it. */
bool watch_check_segment(const struct watch *watch, GError **error);
