/* `report --follow`: a report that grows with a live stream. */
#pragma once

#include "analyzer/formats/format.h"

/*
 * Fills the profile until the stream ends or the user stops it. Meanwhile `writer`, unless it is
 * NULL, shows the profile so far on standard output.
 */
bool follow_stream(const char *address, struct profile *profile, format_writer *writer,
                   GError **error);
