#include "analyzer/findings/findings.h"
#include "analyzer/formats/text/text.h"

#define CODE_INDENT (REPORT_LABEL_WIDTH + 2)
#define MOST_FRAMES 9

static void write_paragraph(struct layout *layout, const char *label, const char *text)
{
    layout_wrap(layout, STYLE_PLAIN, layout->label_width, words_printf("  %s", label).text, "%s",
                text);
}

/* Never wrapped, so that it can be pasted. */
static void write_query(struct layout *layout, const char *query)
{
    g_auto(GStrv) lines = g_strsplit(query, "\n", -1);
    for (char **line = lines; *line; line++)
        fprintf(layout->out, "%*s%s\n", CODE_INDENT, "", *line);
}

static void write_finding(struct layout *layout, guint rank, const struct finding *finding)
{
    const struct rule *rule = finding->rule;
    g_autofree char *heading =
        g_strdup_printf("Finding %u: %s%s%s", rank, rule->title, finding->subject ? ": " : "",
                        finding->subject ?: "");
    layout_heading(layout, heading);
    write_paragraph(layout, "Pattern", rule->cause);
    for (guint i = 0; i < finding->evidence->len; i++)
        write_paragraph(layout, i ? "" : "Evidence", finding->evidence->pdata[i]);
    write_paragraph(layout, "", "The heaviest stack:");
    text_write_stack(layout, CODE_INDENT, finding->stack, MOST_FRAMES);

    g_autofree char *where = finding->database
                                 ? g_strdup_printf("In database %s:", finding->database)
                                 : g_strdup("Run:");
    write_paragraph(layout, "Confirm", where);
    write_query(layout, finding->query);
    write_paragraph(layout, "", rule->expect);
    write_paragraph(layout, "Remedy", finding->remedy);
    write_paragraph(layout, "Caution", finding->caution);
    fputc('\n', layout->out);
}

void text_write_findings(struct layout *layout, const struct profile *profile)
{
    g_autoptr(GPtrArray) findings = findings_of(profile);
    for (guint i = 0; i < findings->len; i++)
        write_finding(layout, i + 1, findings->pdata[i]);
    if (findings->len == 0 && findings_are_due(profile))
        fputs("No known pattern explains this much waiting. Below the table, the first lock's\n"
              "section has its objects, statements and holders.\n\n",
              layout->out);
}
