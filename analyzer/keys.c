#include "analyzer/keys.h"

#include <inttypes.h>

#include "common/fail.h"
#include "common/text.h"

static union value lock_of(const struct context *context)
{
    return (union value){.name = context->lock};
}

static union value kind_of(const struct context *context)
{
    return (union value){.name = context->kind};
}

static union value mode_of(const struct context *context)
{
    return (union value){.name = context->mode};
}

static union value site_of(const struct context *context)
{
    const struct call_stack *stack = context->stack;
    const char *caller = stack && stack->depth > 1 ? stack->frames[1] : NULL;
    return (union value){.name = g_strcmp0(caller, TRUNCATED_FRAME) == 0 ? NULL : caller};
}

static union value stack_of(const struct context *context)
{
    return (union value){.stack = context->stack};
}

static union value pid_of(const struct context *context)
{
    return (union value){.number = context->pid};
}

static union value backend_type_of(const struct context *context)
{
    return (union value){.name = context->backend_type};
}

static union value strategy_of(const struct context *context)
{
    return (union value){.name = context->strategy};
}

static const struct key keys[] = {
    {"lock", VALUE_NAME, lock_of},
    {"kind", VALUE_NAME, kind_of},
    {"mode", VALUE_NAME, mode_of},
    {"site", VALUE_NAME, site_of},
    {"stack", VALUE_STACK, stack_of},
    {"pid", VALUE_NUMBER, pid_of},
    {"backend_type", VALUE_NAME, backend_type_of},
    {"strategy", VALUE_NAME, strategy_of},
};
G_STATIC_ASSERT(G_N_ELEMENTS(keys) <= GROUPING_CAPACITY);
G_STATIC_ASSERT(sizeof(void *) == sizeof(uint64_t));

char *key_names(void)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", keys[i].name);
    return g_string_free(names, FALSE);
}

static const struct key *key_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (text_same_name(name, keys[i].name))
            return &keys[i];
    return NULL;
}

static void grouping_add_key(struct grouping *grouping, const struct key *key)
{
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->keys[i] == key)
            return;
    grouping->keys[grouping->count++] = key;
}

bool grouping_add(struct grouping *grouping, const char *list, GError **error)
{
    g_autofree char *choices = key_names();
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    bool found = false;
    for (char **name = names; *name; name++) {
        if (!*g_strstrip(*name))
            continue;
        const struct key *key = key_find(*name);
        if (!key)
            return fail(error, "unknown key \"%.60s\"" HINT "the keys are %s", *name, choices);
        grouping_add_key(grouping, key);
        found = true;
    }
    return found || fail(error, "the list of keys is empty" HINT "the keys are %s", choices);
}

char *key_text(const struct key *key, const struct context *context)
{
    union value value = key->of(context);
    if (!value.bits)
        return g_strdup(UNKNOWN_NAME);
    if (key->type == VALUE_NAME)
        return g_strdup(value.name);
    if (key->type == VALUE_NUMBER)
        return g_strdup_printf("%" PRIu64, value.number);
    GString *text = g_string_new(value.stack->frames[0]);
    for (size_t i = 1; i < value.stack->depth; i++)
        g_string_append(g_string_append(text, CALLED_BY), value.stack->frames[i]);
    return g_string_free(text, FALSE);
}
