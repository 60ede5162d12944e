#include "analyzer/formats/page.h"

#include <glib.h>

#define LIBRARY(package, file) PAGE_FILE("third_party/" package "/" file)
#define D3(part) LIBRARY("d3-" part, "d3-" part ".min.js")
#define LICENSE(package) ".ascii \"\\n" package "\\n\\n\"\n" LIBRARY(package, "LICENSE")

// clang-format off
PAGE_EMBED(page_libraries,
    D3("array") D3("color") D3("dispatch") D3("ease") D3("format") D3("hierarchy") D3("interpolate")
    D3("scale") D3("selection") D3("timer") D3("transition")
    LIBRARY("d3-flame-graph", "d3-flamegraph.umd.min.js") LIBRARY("uplot", "uPlot.iife.min.js"));
PAGE_EMBED(page_licenses,
    LICENSE("d3-array") LICENSE("d3-color") LICENSE("d3-dispatch") LICENSE("d3-ease")
    LICENSE("d3-format") LICENSE("d3-hierarchy") LICENSE("d3-interpolate") LICENSE("d3-scale")
    LICENSE("d3-selection") LICENSE("d3-timer") LICENSE("d3-transition")
    LICENSE("d3-flame-graph") LICENSE("uplot"));
// clang-format on
PAGE_EMBED(page_styles,
           LIBRARY("uplot", "uPlot.min.css") PAGE_FILE("analyzer/formats/page/page.css"));
PAGE_EMBED(page_widgets, PAGE_FILE("analyzer/formats/page/common.js")
                             PAGE_FILE("analyzer/formats/page/flame.js"));

static void allow_script(FILE *out, const char *script)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *text = g_base64_encode(digest, size);
    fprintf(out, " 'sha256-%s'", text);
}

/* In JSON, "<" can only be in a string. Escaped, it cannot end the element or open a comment. */
static int write_data(const char *json, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++)
        if (json[i] == '<')
            fputs("\\u003c", out);
        else
            putc(json[i], out);
    return 0;
}

void page_write(FILE *out, const char *title, const json_t *data, const char *script)
{
    const char *const scripts[] = {page_libraries, page_widgets, script};
    /* With trusted types required and none allowed, no script can turn a string into markup. */
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'; "
          "require-trusted-types-for 'script'; trusted-types 'none'; script-src",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        allow_script(out, scripts[i]);
    g_autofree char *escaped_title = g_markup_escape_text(title, -1);
    fprintf(out,
            "\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>%s</title>\n<style>%s</style>\n<body>\n"
            "<noscript>This report needs JavaScript.</noscript>\n"
            "<script type=\"application/json\" id=\"data\">",
            escaped_title, page_styles);
    json_dump_callback(data, write_data, out, JSON_COMPACT);
    fputs("</script>\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        fprintf(out, "<script>%s</script>\n", scripts[i]);
    fprintf(out, "<script type=\"text/plain\" id=\"licenses\">%s</script>\n</html>\n",
            page_licenses);
}
