/*
 * The recent releases of each LWLock, which cut a wait into stretches. A stretch belongs to the
 * process whose release ended it. Where a release may be missing, it belongs to nobody.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Holders are small numbers: see holders.h. */
#define NO_HOLDER 0

struct release {
    uint64_t time_ns;
    uint32_t holder, pid;
};

struct releases;

/*
 * Beyond `limit` releases, the older ones of each lock are forgotten. Stretches leave out what
 * comes after uncounted_from_ns (0 for never), though a later release may end them.
 */
struct releases *releases_new(size_t limit, uint64_t uncounted_from_ns);
void releases_free(struct releases *releases);

/* In any order. */
void releases_add(struct releases *releases, uint64_t address, struct release release);

/* Opens a gap at from_ns, in which releases may be missing. releases_resume closes it. */
void releases_interrupt(struct releases *releases, uint64_t from_ns);
void releases_resume(struct releases *releases, uint64_t to_ns);

/* Who held a lock before this time is unknown from now on. */
void releases_forget(struct releases *releases, uint64_t before_ns);

/*
 * Visits every release, whose holder the visitor may change.
 * `most_ns` is the longest stretch that the release can end.
 */
typedef void release_visitor(struct release *release, uint64_t most_ns, void *data);
void releases_visit(struct releases *releases, release_visitor *visit, void *data);

/* Valid until the next call with these releases. */
struct stretches {
    size_t count;
    const struct stretch {
        uint32_t holder; /* each comes once */
        uint64_t ns;
    } * each;
    struct release longest, last; /* those that ended the longest and last stretch, or zeros */
};

/*
 * Divides all of the time from from_ns to to_ns. A release wakes its waiters one by one, so if
 * to_ns is a wake-up, the moment between the last release and it is still that releaser's.
 */
struct stretches releases_split(struct releases *releases, uint64_t address, uint64_t from_ns,
                                uint64_t to_ns, bool ends_in_wakeup);
