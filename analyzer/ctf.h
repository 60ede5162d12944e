/* Decodes CTF with libbabeltrace2, which a damaged trace can crash: see trace.c. */
#pragma once

#include "analyzer/events.h"

/* Sends the events of the CTF trace in `directory` down the pipe, in the order of time. */
bool ctf_decode(const char *directory, FILE *pipe, GError **error);
