/* The incidents that a report recognizes, each a row in rules.c. findings.c applies them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * The waits that a rule is about. Each list holds patterns with `*`, of which one must match, and
 * ends in NULL. A list that is left out matches anything.
 */
struct wait_match {
    const char *const *locks;
    const char *const *objects;    /* a heavyweight lock's object, or a page's fork */
    const char *const *extensions; /* the library that asked for the lock */
    const char *const *frames;
    size_t within;             /* if set, how far from the lock the frame may be: the site is 1 */
    const char *const *unless; /* frames that must be nowhere in the stack */
};

/* A text for PostgreSQL from one major version on. In a list, the last that fits applies. */
#define MOST_VERSION_TEXTS 3
struct version_text {
    int since;
    const char *text;
};

/* In a query, this stands for the subject as a string literal. */
#define SUBJECT "{subject}"

#define MOST_MATCHES 3

struct rule {
    const char *name, *title;
    struct wait_match matches[MOST_MATCHES]; /* any one is enough; each must have `locks` */
    const char *subject_key; /* "relation" or "extension": the heaviest is the subject */
    bool needs_few_pages;    /* applies only if a few pages have half of the time */
    const char *cause;
    struct version_text query[MOST_VERSION_TEXTS];
    const char *expect; /* what the query shows if the finding is right */
    const char *remedy;
    struct version_text version_remedy[MOST_VERSION_TEXTS];
    const char *caution; /* what the remedy locks or can lose, and what standbys need first */
    struct version_text version_caution[MOST_VERSION_TEXTS];
};

/* A wait belongs to the first rule that matches it. The last entry has no name. */
extern const struct rule rules[];
