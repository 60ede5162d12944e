/* The incidents that a report recognizes, as data. findings.c applies them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * A sort of wait. Each list holds patterns with `*`, of which one must match, and ends in NULL. A
 * list that is left out asks for nothing.
 */
struct sign {
    const char *const *locks;
    const char *const *objects;    /* a heavyweight lock's object, or a page's fork */
    const char *const *extensions; /* the library that asked for the lock */
    const char *const *frames;
    size_t within;             /* if set, how far from the lock the frame may be: the site is 1 */
    const char *const *unless; /* frames that must be nowhere in the stack */
};

/* The last wording whose major version the server has reached applies. */
#define MOST_WORDINGS 3
struct wording {
    int since;
    const char *text;
};

/* In a query, this stands for the subject as a string literal. */
#define SUBJECT "{subject}"

#define MOST_SIGNS 3

struct rule {
    const char *name, *title;
    struct sign signs[MOST_SIGNS]; /* those in use have locks */
    const char *subject_key;       /* "relation" or "extension": the heaviest is the subject */
    bool needs_few_pages;
    const char *cause;
    struct wording query[MOST_WORDINGS];
    const char *expect; /* what the query shows if the finding is right */
    const char *remedy;
    struct wording version_remedy[MOST_WORDINGS];
    const char *caution; /* what the remedy locks or can lose, and what standbys need first */
    struct wording version_caution[MOST_WORDINGS];
};

/* A wait belongs to the first rule that has a sign for it. The last entry has no name. */
extern const struct rule rules[];
