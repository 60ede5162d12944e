#include "common/units.h"

#include <inttypes.h>
#include <string.h>

#include "common/fail.h"

#define LONGEST_DURATION_NS (366.0 * 24 * 3600 * 1e9)
#define LARGEST_SIZE_BYTES 0x1p50

static const struct {
    const char *spellings;
    double ns;
} time_units[] = {
    {" ns nsec ", 1},
    {" us µs μs usec ", 1e3},
    {" ms msec millisecond milliseconds ", 1e6},
    {" s sec secs second seconds ", 1e9},
    {" m min mins minute minutes ", 60e9},
    {" h hr hrs hour hours ", 3600e9},
    {" d day days ", 86400e9},
};

static double unit_ns(const char *unit, size_t length)
{
    g_autofree char *lower = g_ascii_strdown(unit, (gssize)length);
    g_autofree char *word = g_strconcat(" ", lower, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++)
        if (strstr(time_units[i].spellings, word))
            return time_units[i].ns;
    return 0;
}

bool duration_parse(const char *text, uint64_t *ns, GError **error)
{
    static const char spaces[] = " \t\r\n";
    const char *first = text + strspn(text, spaces);
    const char *at = first;
    double total = 0;
    do {
        bool is_first = at == first;
        g_autofree char *digits = g_strndup(at, strspn(at, "0123456789."));
        char *rest;
        double number = g_ascii_strtod(digits, &rest);
        at += strlen(digits);
        at += strspn(at, spaces);
        size_t length = strcspn(at, "0123456789. \t\r\n");
        double unit = is_first && !*at ? 1e9 : unit_ns(at, length);
        if (rest == digits || *rest || unit == 0)
            return fail(error,
                        "\"%.60s\" is not a length of time" HINT
                        "write it like 500ms, 30s, 10m or 1.5h",
                        text);
        total += number * unit;
        at += length;
        at += strspn(at, spaces);
    } while (*at);
    if (total > LONGEST_DURATION_NS)
        return fail(error, "\"%.60s\" is longer than the limit of a year", text);
    *ns = (uint64_t)(total + 0.5);
    return true;
}

bool size_parse(const char *text, uint64_t *bytes, GError **error)
{
    static const char prefixes[] = "kmgt";
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autoptr(GRegex) pattern =
        g_regex_new("^\\s*(\\d{1,15}(?:\\.\\d+)?)\\s*(?:([kmgt])i?)?b?\\s*$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, lower, 0, &match))
        return fail(error, "\"%.60s\" is not a size" HINT "write it like 500MB or 2GB", text);
    g_autofree char *number = g_match_info_fetch(match, 1), *prefix = g_match_info_fetch(match, 2);
    int shift = prefix && *prefix ? 10 * (int)(strchr(prefixes, *prefix) - prefixes + 1) : 0;
    double size = g_ascii_strtod(number, NULL) * (double)(UINT64_C(1) << shift);
    if (size > LARGEST_SIZE_BYTES)
        return fail(error, "\"%.60s\" is larger than the limit of 1024TB", text);
    *bytes = (uint64_t)size;
    return true;
}

struct words duration_format(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)ns;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1000;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return words_printf("%.*f %s", decimals, value, units[unit]);
}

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
