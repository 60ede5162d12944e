/* A context that many waits or releases share. It caches what has been looked up for them. */
#pragma once

#include "analyzer/model/profile.h"

#define MOST_PROFILES (1 + DETAILS)

struct context_ref {
    unsigned references;
    bool is_filtered, passes_filter; /* the second is known once the first is set */
    /* These two are 0 until needed, and valid in this generation of the profile set. */
    unsigned generation;
    uint32_t holder_number;
    struct row *rows[MOST_PROFILES]; /* for waits without a holder */
    struct context context;
};

struct context_ref *context_ref_new(const struct context *context);
struct context_ref *context_ref_keep(struct context_ref *context_ref); /* until one more release */
void context_ref_release(void *context_ref);                           /* may be NULL */
