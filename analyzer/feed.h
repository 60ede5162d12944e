/* Adds waits to a profile and to its details, all at once. */
#pragma once

#include "analyzer/profile.h"

/* A context that many waits or releases have. It remembers where they go. */
struct party;

struct party *party_new(const struct context *context);
void party_release(void *party); /* may be NULL */

struct feed;

struct feed *feed_new(struct profile *profile);
void feed_free(struct feed *feed);

/* Adds nothing and returns false if a total would overflow. */
bool feed_waits(struct feed *feed, struct party *waiter, const struct amount *amount);
