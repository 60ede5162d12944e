/* libbabeltrace2 refuses a whole trace if one of its files ends inside a packet. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * If a file of events is cut short, *copy becomes a temporary directory that the library will read
 * up to the cut. Otherwise it is NULL.
 */
bool salvage_copy(const char *directory, char **copy, GError **error);

/* Removes the copy and frees its name. */
void salvage_remove(char *copy);
