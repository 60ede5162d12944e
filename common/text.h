/* Text that came from a server, a trace or a user. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A copy in valid UTF-8 on one line, with nothing that a terminal would act on. */
char *text_printable(const char *text);

/* Whether two names are the same, apart from letter case, spaces, '-' and '_'. */
bool text_same_name(const char *left, const char *right);
