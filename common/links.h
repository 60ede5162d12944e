/* Symbolic links in directories that other users can write to. */
#pragma once

#include <stdbool.h>

/* Whether the path is another user's link to something that is not that user's own. */
bool link_is_misleading(const char *path);
