#include "analyzer/filter/range.h"

#include <string.h>

#include "common/fail.h"
#include "common/units.h"

static GDateTime *on_date(const char *date, const char *time)
{
    g_autofree char *text = g_strconcat(date, "T", time, NULL);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    return g_date_time_new_from_iso8601(text, zone);
}

/* Without a date, it is the first such time from half a day before the start. */
static GDateTime *clock_time(const char *text, GDateTime *start)
{
    g_autoptr(GRegex) form =
        g_regex_new("^\\s*(?:(\\d{4}-\\d\\d-\\d\\d)[ T]+)?(\\d\\d?)(:\\d\\d)(:[\\d.]+)? "
                    "*(Z|UTC|[-+][\\d:]+)?\\s*$",
                    G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return NULL;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    const char *seconds = parts[4] && *parts[4] ? parts[4] : ":00";
    const char *zone = parts[4] && parts[5] ? parts[5] : "";
    g_autofree char *time = g_strconcat(parts[2][1] ? "" : "0", parts[2], parts[3], seconds,
                                        g_ascii_isalpha(*zone) ? "Z" : zone, NULL);
    if (*parts[1])
        return on_date(parts[1], time);
    for (int days = -1;; days++) {
        g_autoptr(GDateTime) day = g_date_time_add_days(start, days);
        g_autofree char *date = g_date_time_format(day, "%F");
        g_autoptr(GDateTime) moment = on_date(date, time);
        if (!moment || g_date_time_difference(start, moment) < G_TIME_SPAN_DAY / 2)
            return g_steal_pointer(&moment);
    }
}

bool moment_parse(const char *text, uint64_t unix_time_ns, uint64_t *after_ns, GError **error)
{
    if (!strchr(text, ':'))
        return duration_parse(text, after_ns, error);
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_local((gint64)(unix_time_ns / NS_PER_S));
    g_autoptr(GDateTime) moment = clock_time(text, start);
    if (!moment)
        return fail(error,
                    "\"%.60s\" is not a time" HINT
                    "write it like 10s, 14:03:20 or \"2026-03-01 14:03:20\"",
                    text);
    gint64 us = g_date_time_difference(moment, start);
    uint64_t ns = (uint64_t)CLAMP(us, 0, INT64_MAX / 1000) * NS_PER_US;
    *after_ns = ns - MIN(ns, unix_time_ns % NS_PER_S);
    return true;
}
