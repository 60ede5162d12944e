/* Decodes CTF into plain events, with libbabeltrace2. */
#pragma once

#include "analyzer/read/babeltrace/workarounds.h"

struct ctf_source {
    const char *place; /* a directory, or the URL of a live session */
    bool is_live;
    bool in_whole_sections; /* holds each section back until its end, so no EVENT_PAUSE is inside */
};

/* decoder_next then gives the events in the order of time, from the first `begin` on. */
bool ctf_start(struct decoder_process *process, const struct ctf_source *source, GError **error);

/* The URLs of our live sessions at the relay daemon net://HOST[:PORT]. There may be none. */
GStrv ctf_live_sessions(const char *relay, GError **error);
