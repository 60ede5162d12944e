#include "analyzer/findings/findings.h"
#include "analyzer/formats/text/layout.h"

#define INDENT 12
#define MOST_FRAMES 9

static void write_paragraph(FILE *out, const char *label, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    fprintf(out, "  %-*s%s", INDENT - 2, label, words[0]);
    glong at = INDENT + g_utf8_strlen(words[0], -1);
    for (char **word = words + 1; *word; word++) {
        glong letters = g_utf8_strlen(*word, -1);
        bool fits = at + 1 + letters <= PAGE_COLUMNS;
        fprintf(out, "%s%*s%s", fits ? "" : "\n", fits ? 1 : INDENT, "", *word);
        at = (fits ? at + 1 : INDENT) + letters;
    }
    fputc('\n', out);
}

/* Never wrapped, so that it can be pasted. */
static void write_query(FILE *out, const char *query)
{
    g_auto(GStrv) lines = g_strsplit(query, "\n", -1);
    for (char **line = lines; *line; line++)
        fprintf(out, "%*s%s\n", INDENT + 2, "", *line);
}

static void write_finding(FILE *out, guint rank, const struct finding *finding)
{
    const struct rule *rule = finding->rule;
    g_autofree char *heading =
        g_strdup_printf("Finding %u: %s%s%s", rank, rule->title, finding->subject ? ": " : "",
                        finding->subject ?: "");
    layout_heading(out, heading);
    write_paragraph(out, "Pattern", rule->cause);
    for (guint i = 0; i < finding->evidence->len; i++)
        write_paragraph(out, i ? "" : "Evidence", finding->evidence->pdata[i]);
    write_paragraph(out, "", "The heaviest stack:");
    layout_stack(out, INDENT + 2, finding->stack, MOST_FRAMES);

    g_autofree char *where = finding->database
                                 ? g_strdup_printf("In database %s:", finding->database)
                                 : g_strdup("Run:");
    write_paragraph(out, "Confirm", where);
    write_query(out, finding->query);
    write_paragraph(out, "", rule->expect);
    write_paragraph(out, "Remedy", finding->remedy);
    write_paragraph(out, "Caution", finding->caution);
    fputc('\n', out);
}

void findings_write_text(FILE *out, const struct profile *profile)
{
    g_autoptr(GPtrArray) findings = findings_of(profile);
    for (guint i = 0; i < findings->len; i++)
        write_finding(out, i + 1, findings->pdata[i]);
    if (findings->len == 0 && findings_are_due(profile))
        fputs("No known pattern explains this much waiting. Below the table, the first lock's\n"
              "section has its objects, statements and holders.\n\n",
              out);
}

static json_t *texts_json(const char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(texts[i]));
    return array;
}

static json_t *finding_json(const struct finding *finding)
{
    const struct rule *rule = finding->rule;
    const struct call_stack *stack = finding->stack;
    const GPtrArray *evidence = finding->evidence;
    return json_pack("{ss ss ss? ss sI sI so so? ss? ss ss ss ss}", "rule", rule->name, "title",
                     rule->title, "subject", finding->subject, "pattern", rule->cause, "count",
                     (json_int_t)finding->waits, "wait_ns", (json_int_t)finding->wait_ns,
                     "evidence", texts_json((const char *const *)evidence->pdata, evidence->len),
                     "stack", stack ? texts_json(stack->frames, stack->depth) : NULL, "database",
                     finding->database, "confirm", finding->query, "expect", rule->expect, "remedy",
                     finding->remedy, "caution", finding->caution);
}

json_t *findings_json(const struct profile *profile)
{
    g_autoptr(GPtrArray) findings = findings_of(profile);
    json_t *array = json_array();
    for (guint i = 0; i < findings->len; i++)
        json_array_append_new(array, finding_json(findings->pdata[i]));
    return array;
}
