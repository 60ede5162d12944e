/* Two profiles side by side, per second, with names that do not depend on the build. */
#pragma once

#include "analyzer/model/profile.h"

enum side { BEFORE, AFTER, SIDES };
extern const char *const side_names[SIDES];

struct diff {
    const char *traces[SIDES];       /* printable */
    struct profile *profiles[SIDES]; /* from profile_portable; both have a duration */
    bool has_default_keys;
};

/*
 * The same waits without what a new build or version changes: the offsets of frames that have no
 * symbol, a spinlock's line, and how the process was started.
 */
struct profile *profile_portable(const struct profile *profile);

struct difference {
    const struct context *context;
    struct rates {
        double wait_ns, waits; /* per second */
        uint64_t p99_ns;
    } sides[SIDES];
};

static inline double change_growth(const struct difference *change)
{
    return change->sides[AFTER].wait_ns - change->sides[BEFORE].wait_ns;
}

/* The numbers of a change, as machine-readable formats name them. */
#define CHANGE_MEASURES 7
struct change_measures {
    struct {
        const char *name;
        double value;
    } each[CHANGE_MEASURES];
};
struct change_measures change_measures(const struct difference *change);

/* One for each row of either side, the largest growth or shrinkage first. */
GArray *diff_changes(const struct diff *diff);

/* Has no context and no percentiles. */
struct difference diff_total(const struct diff *diff);

/* What either trace lacks, and what else makes them hard to compare. */
GStrv diff_caveats(const struct diff *diff);
