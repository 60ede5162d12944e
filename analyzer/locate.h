/* LTTng puts the CTF files some levels down, as in ust/uid/26/64-bit. */
#pragma once

#include <glib.h>

/* The one directory at or below `path` that holds a CTF trace, all of it readable. */
char *locate_ctf(const char *path, GError **error);
