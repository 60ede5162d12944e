#include "common/fail.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/text.h"

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(g_quark_from_static_string("pg_lockscope"), 0,
                                                format, arguments));
    va_end(arguments);
    return false;
}

int print_failure(const GError *error)
{
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable = text_printable(*line);
        fprintf(stderr, "%s%s\n", line == lines ? "pg_lockscope: " : "", printable);
    }
    return EXIT_FAILURE;
}
