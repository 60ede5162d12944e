/* Decodes CTF with libbabeltrace2, which a damaged trace can crash: see decoder.c. */
#pragma once

#include "analyzer/read/events.h"

struct ctf_source {
    const char *place; /* a directory, or the URL of a live session */
    bool is_live;
    bool in_whole_sections; /* no EVENT_PAUSE then comes inside a section */
};

/* How the message for a missing plugin begins. */
#define CTF_LACKS_PLUGIN "libbabeltrace2 lacks its"

/* Sends the events down the pipe in the order of time, from the first `begin` on. */
bool ctf_decode(const struct ctf_source *source, FILE *pipe, GError **error);

/* The URLs of our live sessions at the relay daemon net://HOST[:PORT]. There may be none. */
GStrv ctf_live_sessions(const char *relay, GError **error);
