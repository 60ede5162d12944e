#include "common/words.h"

#include <inttypes.h>

struct words words_printf(const char *format, ...)
{
    struct words words;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(words.text, sizeof words.text, format, arguments);
    va_end(arguments);
    return words;
}

struct words count_format(uint64_t count)
{
    struct words tail = {""};
    for (; count >= 1000; count /= 1000)
        tail = words_printf(",%03" PRIu64 "%s", count % 1000, tail.text);
    return words_printf("%" PRIu64 "%s", count, tail.text);
}

struct words count_of(uint64_t count, const char *singular, const char *plural)
{
    return words_printf("%s %s", count_format(count).text, count == 1 ? singular : plural);
}

struct words share_format(uint64_t part, uint64_t whole, int decimals)
{
    return words_printf("%.*f%%", decimals, whole ? 100.0 * (double)part / (double)whole : 0.0);
}

struct words contention_format(uint64_t waits, uint64_t requests)
{
    return waits && waits < requests / 10000 ? words_printf("<0.01%%")
                                             : share_format(MIN(waits, requests), requests, 2);
}
