#include "analyzer/formats/format.h"

/* Each is defined in a file of its own. The first is the default. */
// clang-format off
#define FORMATS(row) \
    row(format_text) \
    row(format_json) \
    row(format_csv) \
    row(format_folded) \
    row(format_html) \
    row(format_pprof) \
    row(format_perfetto)
// clang-format on

#define DECLARE(name) extern const struct format name;
#define ADDRESS(name) &(name),
FORMATS(DECLARE)
static const struct format *const formats[] = {FORMATS(ADDRESS)};

const struct format *format_choose(const char *name, const char *path, GError **error)
{
    struct format_name names[G_N_ELEMENTS(formats) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        names[i] = formats[i]->id;
    int chosen = output_choose_format(names, name, path, error);
    return chosen < 0 ? NULL : formats[chosen];
}

const char *format_list(bool of_diff)
{
    struct format_name names[G_N_ELEMENTS(formats) + 1] = {0};
    for (size_t i = 0, count = 0; i < G_N_ELEMENTS(formats); i++)
        if (!of_diff || formats[i]->write_diff)
            names[count++] = formats[i]->id;
    return output_format_list(names);
}

bool strategy_mark_is_default(const struct strategy_mark *mark)
{
    return mark->after_ns == 0 && g_str_equal(mark->strategy, "stock");
}

const char *strategy_mark_text(const struct strategy_mark *mark)
{
    g_autofree char *text = g_strdup_printf("%s for %s%s", mark->strategy, mark->lock ?: mark->kind,
                                            mark->lock ? "" : "s");
    return g_intern_string(text);
}
