/* Putting our functions in the place of the server's. */
#pragma once

#include "arch/gate.h"
#include "preload/postgres.h"

struct hook {
    const char *name; /* NULL ends a list */
    int argument_count;
    void *replacement;
    void *original; /* a function pointer, which is set before the hook can run */
    void **address; /* if not NULL, receives the address of the function itself */
    enum gate gate;
    uint8_t blind_spots; /* what is unseen if the known caller does not call it */

    /* Another library's function: the server's calls to it are diverted, and it stays as it is. */
    bool imported;
    /* Not hooked if this version lacks it. */
    bool optional;
    /* Not hooked in an unknown version, since the self-check cannot confirm its arguments. */
    bool needs_known_version;
    /* If set, an import is diverted not in the server, but in the library at this address. */
    void *const *importer;
    /* Not hooked if it calls this function, whose hook then does the work. */
    const char *unless_it_calls;
    /* A small function of another file that calls this one, unless the compiler has inlined it. */
    const char *known_caller;
};

/*
 * Installs all the hooks of a NULL-ended set of lists, or none, and names them in the segment.
 * A child must have read the saved plan.
 */
const char *hooks_install(const struct hook *const lists[], enum role role);
