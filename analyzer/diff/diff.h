/* Two profiles side by side, per second, with names that do not depend on the build. */
#pragma once

#include <jansson.h>
#include <stdio.h>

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
 * symbol, the compiler's suffixes, a spinlock's line, and how the process was started.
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

/* One for each row of either side, the largest growth or shrinkage first. */
GArray *diff_changes(const struct diff *diff);

/* Has no context and no percentiles. */
struct difference diff_total(const struct diff *diff);

/* What either trace lacks, and what else makes them hard to compare. */
GStrv diff_caveats(const struct diff *diff);

typedef void diff_writer(FILE *out, const struct diff *diff);
diff_writer diff_write_text, diff_write_json, diff_write_csv, diff_write_folded, diff_write_html;
