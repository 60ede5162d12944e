#include "cli/compare/comparison.h"

struct scenario *comparison_scenario(const struct comparison *comparison, size_t variant,
                                     size_t clients)
{
    return &g_array_index(comparison->scenarios, struct scenario,
                          variant * comparison->plan.clients->len + clients);
}

void comparison_note(struct comparison *comparison, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(comparison->notes, note, g_str_equal, NULL))
        g_ptr_array_add(comparison->notes, g_steal_pointer(&note));
}
