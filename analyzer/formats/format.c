#include "analyzer/formats/format.h"

#include <string.h>

#include "common/fail.h"
#include "common/text.h"

static const struct format *const formats[] = {&format_text,    &format_json, &format_csv,
                                               &format_folded,  &format_html, &format_pprof,
                                               &format_perfetto};

char *format_names(void)
{
    const char *names[G_N_ELEMENTS(formats) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        names[i] = formats[i]->name;
    return g_strjoinv(", ", (char **)names);
}

static const struct format *find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (text_same_name(name, formats[i]->name) || text_same_name(name, formats[i]->extension))
            return formats[i];
    return NULL;
}

const struct format *format_named(const char *name, GError **error)
{
    const struct format *format = find(name);
    g_autofree char *names = format_names();
    if (!format)
        fail(error, "unknown format \"%.60s\"" HINT "the formats are %s", name, names);
    return format;
}

const struct format *format_of_file(const char *path, GError **error)
{
    g_autofree char *file = g_path_get_basename(path);
    g_autofree char *lower = g_ascii_strdown(file, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i]->double_extension && g_str_has_suffix(lower, formats[i]->double_extension))
            return formats[i];
    const char *dot = strrchr(file + 1, '.');
    const struct format *format = dot ? find(dot + 1) : &format_text;
    g_autofree char *names = format_names();
    if (!format)
        fail(error, "no format goes by the extension \"%.60s\"" HINT "add --format with one of %s",
             dot, names);
    return format;
}
