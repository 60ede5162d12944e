#include "cli/filter_options.h"

void filter_options_clear(struct filter_options *options)
{
    g_strfreev(options->where);
    g_free(options->since);
    g_free(options->until);
    g_free(options->min_wait);
}
