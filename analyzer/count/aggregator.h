/* Adds waits to a profile and to its details, all at once, and divides them among their holders. */
#pragma once

#include "analyzer/model/profile.h"

/* A context that many waits or releases have. It remembers where they go. */
struct context_ref;

struct context_ref *context_ref_new(const struct context *context);
struct context_ref *context_ref_keep(struct context_ref *context_ref); /* until one more release */
void context_ref_release(void *context_ref);                           /* may be NULL */

struct feed;

/* The keys of which the profile or its filter needs every value. */
struct grouping feed_exact_keys(const struct profile *profile);

struct feed *feed_new(struct profile *profile);
void feed_free(struct feed *feed);

/* Releases before this time were not recorded. The first call gives the profile its start,
 * whose unix_time_ns must be in the overview by then. */
void feed_begin(struct feed *feed, uint64_t time_ns);

/* What follows, from this time on, does not go on from what came before. */
void feed_resume(struct feed *feed, uint64_t time_ns);

/* One wait, or a sample of short ones that ended by start_ns. The feed sets the amount's span. */
struct fed_waits {
    struct amount amount;
    bool was_queued, is_sample;
    uint64_t start_ns, last_woken_ns;
    uint64_t woken_at_ns; /* set by the feed: the last wake-up or the end, even if out of range */
};

/* Adds nothing and returns false if a total would overflow. */
bool feed_waits(struct feed *feed, struct context_ref *waiter, const struct fed_waits *waits);

/* As in the `activity` event. */
void feed_activity(struct feed *feed, uint64_t time_ns, const uint64_t ns[ACTIVITY_CLASSES]);

void feed_release(struct feed *feed, struct context_ref *releaser, uint64_t address,
                  uint64_t time_ns);

/* Unsettled releases may be lost, and if that goes on, later ones until the next call. */
void feed_losing(struct feed *feed, bool goes_on);

/* As in the `progress` event. A queued wait reaches the rows that split it once it has settled. */
void feed_progress(struct feed *feed, uint64_t time_ns, uint64_t settled_ns,
                   uint64_t open_since_ns);

/* Splits the waits that are left, without waiting for their releases. */
void feed_finish(struct feed *feed);
