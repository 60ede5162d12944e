#include "preload/reason.h"

#include <stdarg.h>
#include <stdio.h>

const char *reason(const char *format, ...)
{
    static char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return text;
}
