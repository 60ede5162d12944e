#include "analyzer/feed.h"

#define MOST_PROFILES (1 + DETAILS)

struct party {
    struct context context;
    struct row *rows[MOST_PROFILES]; /* NULL until needed */
};

struct feed {
    size_t count;
    struct profile *profiles[MOST_PROFILES];
};

struct party *party_new(const struct context *context)
{
    struct party *party = g_new0(struct party, 1);
    party->context = *context;
    return party;
}

void party_release(void *party)
{
    g_free(party);
}

struct feed *feed_new(struct profile *profile)
{
    struct feed *feed = g_new0(struct feed, 1);
    feed->profiles[feed->count++] = profile;
    for (size_t i = 0; i < DETAILS && profile->details[i]; i++)
        feed->profiles[feed->count++] = profile->details[i];
    return feed;
}

void feed_free(struct feed *feed)
{
    g_free(feed);
}

bool feed_waits(struct feed *feed, struct party *waiter, const struct amount *amount)
{
    for (size_t i = 0; i < feed->count; i++) {
        if (!profile_count(feed->profiles[i], amount))
            return false;
        if (!waiter->rows[i])
            waiter->rows[i] = profile_row(feed->profiles[i], &waiter->context);
        profile_charge(feed->profiles[i], waiter->rows[i], amount);
    }
    return true;
}
