/* In the place of LTTng, which would look for a session daemon: an event only reads its fields. */
#pragma once

#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types and lists. */
#define PAIRS(...) PAIRS_IN(__VA_ARGS__, 8, , 7, , 6, , 5, , 4, , 3, , 2, , 1, )(__VA_ARGS__)
#define PAIRS_IN(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) PAIRS_##count
#define PAIRS_1(type, name) type name
#define PAIRS_2(type, name, ...) type name, PAIRS_1(__VA_ARGS__)
#define PAIRS_3(type, name, ...) type name, PAIRS_2(__VA_ARGS__)
#define PAIRS_4(type, name, ...) type name, PAIRS_3(__VA_ARGS__)
#define PAIRS_5(type, name, ...) type name, PAIRS_4(__VA_ARGS__)
#define PAIRS_6(type, name, ...) type name, PAIRS_5(__VA_ARGS__)
#define PAIRS_7(type, name, ...) type name, PAIRS_6(__VA_ARGS__)
#define PAIRS_8(type, name, ...) type name, PAIRS_7(__VA_ARGS__)

#define LTTNG_UST_TP_ARGS(...) PAIRS(__VA_ARGS__)
#define LTTNG_UST_TP_FIELDS(...) __VA_ARGS__
#define LTTNG_UST_TRACEPOINT_EVENT(provider, name, arguments, fields)                              \
    static inline void provider##_##name(arguments)                                                \
    {                                                                                              \
        volatile uint64_t sum = 0;                                                                 \
        fields(void) sum;                                                                          \
    }
#define lttng_ust_field_integer(type, name, value) sum += (value);
#define lttng_ust_field_string(name, text) sum += strlen(text);
#define lttng_ust_field_sequence(type, name, items, length_type, length)                           \
    for (size_t i = 0; i < (length); i++)                                                          \
        sum += (items)[i];
#define lttng_ust_tracepoint(provider, name, ...) provider##_##name(__VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */
