/* For a format that needs every single wait, which a profile does not keep. */
#pragma once

#include "analyzer/model/profile.h"

/* One wait, or a sample of short ones, as the profile has counted it. */
struct heard_wait {
    struct context context; /* its holder is the last one */
    struct amount amount;
    bool is_sample;
    bool was_handed_over; /* the holder's release ended it, and both are within its span */
    uint64_t release_ns;  /* when, from the profile's start */
};

/* Hears waits roughly in the order of their ends. A profile frees its listener. */
struct listener {
    void (*hear)(struct listener *listener, const struct heard_wait *wait);
    void (*free)(struct listener *listener);
};
