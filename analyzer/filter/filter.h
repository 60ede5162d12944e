/* Which waits a report counts. The aggregator applies the filter in its profile's overview. */
#pragma once

#include "analyzer/filter/conditions.h"
#include "analyzer/model/profile.h"

/* As typed; NULL if not given. */
struct filter_options {
    char **where;
    char *since, *until, *min_wait;
};

/* It has state, so each profile needs its own. */
struct filter {
    const struct filter_options *options;
    struct conditions *conditions;
    uint64_t min_wait_ns;
    struct range range;     /* see filter_set_range */
    uint64_t range_wait_ns; /* of all waits in the range, counted or not */
    uint64_t covered_ns;    /* of the range: the time that was recorded */
    /* These are known from filter_finish on. */
    uint64_t recording_ns;
    GPtrArray *notes; /* sentences on what was chosen, and on what matched nothing */
};

/* The options must outlive it. */
struct filter *filter_new(const struct filter_options *options, GError **error);
void filter_free(struct filter *filter);
typedef struct filter Filter;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

/* Reads --since and --until, for a recording that began at this time. */
bool filter_set_range(struct filter *filter, uint64_t unix_time_ns, GError **error);

/*
 * Once the trace is read, crops the profile's times and marks to the range, and drops the
 * server's counters where they do not fit the filter. Fails if the range is not in the recording.
 */
bool filter_finish(struct profile *profile, GError **error);

/* These take NULL for no filter. */

/* Whether --where or --min-wait leaves waits out, so that shares are not the whole server's. */
bool filter_picks_waits(const struct filter *filter);

/* Whether each lock has all its waits or none. */
bool filter_keeps_whole_locks(const struct filter *filter);

bool filter_is_on(const struct filter *filter);
struct range filter_range(const struct filter *filter);

/* The grouping, and the keys that the filter looks at. */
struct grouping filter_add_keys(const struct filter *filter, struct grouping grouping);
