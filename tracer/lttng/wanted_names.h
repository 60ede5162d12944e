/* Telling the caller which names to look up: it has the user's means to connect, and the time. */
#pragma once

#include "tracer/server/relation_names.h"

void wanted_names_add(struct relation_key key);

/* Unless this is the last call, what the caller is not ready for is kept for the next. */
void wanted_names_send(bool is_last);
