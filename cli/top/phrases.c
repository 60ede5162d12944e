#include "cli/top/phrases.h"

#include <inttypes.h>
#include <string.h>

#include "common/units.h"

#define MOST_LINKS 8

char *phrase_target(const struct target *target)
{
    g_autofree char *instance = instance_text(target->instance);
    GString *text = g_string_new(instance);
    if (!target->object)
        return g_string_free(text, FALSE);
    g_string_append_printf(text, "%s%s", text->len ? ", " : "", target->object);
    if (target->relation)
        g_string_append_printf(text, "%s %s",
                               strcmp(target->object, "relation") == 0 ? "" : " of relation",
                               target->relation);
    return g_string_free(text, FALSE);
}

char *phrase_relation(const struct target *target)
{
    return g_strconcat(target->fork ? "file " : "OID ", target->relation,
                       target->database ? " in database " : NULL, target->database, NULL);
}

char *phrase_process(const struct context *context)
{
    return context->backend_type
               ? g_strdup_printf("pid %" PRIu64 " (%s)", context->pid, context->backend_type)
               : g_strdup_printf("pid %" PRIu64, context->pid);
}

/* The one that the chain goes on with, if there is one. NULL if none is known. */
static const struct context *main_holder(const struct open_wait *wait)
{
    const struct hold *holds = (const struct hold *)wait->holds->data;
    for (guint i = 0; wait->next && i < wait->holds->len; i++)
        if (holds[i].raw.pid == wait->next->raw.pid)
            return &holds[i].context;
    return wait->holds->len ? &holds->context : NULL;
}

char *phrase_holders(const struct open_wait *wait)
{
    const struct context *holder = main_holder(wait);
    if (!holder)
        return g_strdup(wait->may_have_unseen_holder ? "unknown" : "-");
    return g_strdup_printf("%" PRIu64 "%s %s", holder->pid,
                           wait->holds->len > 1 ? words_printf(" +%u", wait->holds->len - 1).text
                                                : "",
                           or_unknown(stack_site(holder->stack)));
}

static void append_wait(GString *text, const struct open_wait *wait)
{
    g_autofree char *target = phrase_target(&wait->context.target);
    g_string_append_printf(text, "has waited %s for %s%s", duration_format(wait->age_ns).text,
                           wait->is_spin ? "the spinlock " : "", or_unknown(wait->context.lock));
    if (*target)
        g_string_append_printf(text, " [%s]", target);

    const struct context *holder = main_holder(wait);
    if (wait->may_have_unseen_holder)
        g_string_append(text, ", whose holder cannot be seen");
    if (!holder)
        return;
    g_autofree char *process = phrase_process(holder);
    g_string_append(text, ", held by ");
    if (wait->holds->len > 1)
        g_string_append_printf(text, "%u processes, among them ", wait->holds->len);
    g_string_append_printf(text, "%s in %s", process, or_unknown(stack_site(holder->stack)));
}

char *phrase_chain(const GPtrArray *chain)
{
    const struct open_wait *first = chain->pdata[0];
    GString *text = g_string_new(NULL);
    g_string_printf(text, "pid %u ", first->raw.pid);
    for (guint i = 0; i < chain->len; i++) {
        /* The end of a long chain matters most. */
        if (i == MOST_LINKS - 1 && chain->len > MOST_LINKS) {
            i = chain->len - 1;
            g_string_append_printf(text, ", and so on to pid %u",
                                   ((const struct open_wait *)chain->pdata[i])->raw.pid);
        }
        g_string_append(text, i ? ", which " : "");
        append_wait(text, chain->pdata[i]);
    }
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static const struct {
    const char *name, *meaning;
} types[] = {
    [ALERT_DEADLOCK] = {"deadlock", " PostgreSQL neither detects this nor can cancel it: it takes "
                                    "a restart in immediate mode."},
    [ALERT_SPINLOCK] = {"spinlock", " After about two minutes PostgreSQL will PANIC with \"stuck "
                                    "spinlock\" and end every session."},
    [ALERT_CHAIN] = {"chain", ""},
    [ALERT_BLOCKED] = {"blocked", ""},
};

const char *alert_name(enum alert_type type)
{
    return types[type].name;
}

char *phrase_alert(const struct alert *alert)
{
    g_autofree char *chain = phrase_chain(alert->waits);
    struct words others =
        words_printf(" %s too.", count_of(alert->others, "other waits", "others wait").text);
    return g_strconcat(chain, alert->others ? others.text : "", types[alert->type].meaning, NULL);
}
