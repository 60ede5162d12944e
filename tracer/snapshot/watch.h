/* Watching a server: frequent samples of its slots, summed up in a snapshot now and then. */
#pragma once

#include "analyzer/findings/alerts.h"
#include "analyzer/model/profile.h"

/* One lock over one interval. The time includes that of the waits which are still open. */
struct lock_row {
    struct context context;
    struct wait_totals totals;
    guint waiting;
};

/* Counted by reference, and never changed. */
struct snapshot {
    struct overview overview; /* the version, the interval and the activity */
    pid_t pid;
    const char *strategies[FAMILY_COUNT];
    guint own_strategies; /* how many locks have another */
    bool is_recording;

    uint64_t wait_ns;
    GArray *locks; /* by falling time lost */
    struct present *present;
    GArray *alerts;

    /* The waits that the samples have met in the last seconds, each with one of its holders. */
    struct profile *samples;
};

void snapshot_release(struct snapshot *snapshot);
typedef struct snapshot Snapshot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_release)

/* NULL if the lock was not used in the interval. */
const struct lock_row *snapshot_lock(const struct snapshot *snapshot, const struct context *lock);

bool same_lock(const struct context *left, const struct context *right);

/* The ways in which a lock's samples are broken down. */
#define BREAKDOWNS 5
extern const struct breakdown {
    const char *name, *title, *keys;
    guint most_rows;
    const char *unknown; /* what it means that the first key has no value */
} breakdowns[BREAKDOWNS];

/* Its wait_ns is that of all the lock's samples. */
struct profile *snapshot_break_down(const struct snapshot *snapshot, const struct context *lock,
                                    const struct breakdown *breakdown);

struct watch;

/* The first interval begins. */
struct watch *watch_new(const struct live *live);
void watch_free(struct watch *watch);

/* Takes a sample if one is due. Returns when to call again, which is no later than `until_ns`. */
uint64_t watch_sample(struct watch *watch, uint64_t until_ns);

/* Ends the interval and begins the next. */
struct snapshot *watch_snapshot(struct watch *watch);

/* Fails if it has stopped. Its slots can still be read then, but mean nothing. */
bool watch_check_server(const struct watch *watch, GError **error);

/* Call it after taking a snapshot, and before showing that. */
bool watch_check_segment(const struct watch *watch, GError **error);
