#include "analyzer/model/keys.h"

#include <inttypes.h>

#include "common/fail.h"
#include "common/output/layout.h"
#include "common/text.h"

static const char *const state_names[] = {[STATE_HELD] = "held", [STATE_WOKEN] = "woken"};
static const char *const outcome_names[] = {"finished", "unfinished"};

#define READER(key, member, expression)                                                            \
    static union value key##_of(const struct context *context)                                     \
    {                                                                                              \
        return (union value){.member = (expression)};                                              \
    }
READER(lock, name, context->lock)
READER(kind, name, context->kind)
READER(mode, name, context->mode)
READER(instance, instance, context->target.instance)
READER(address, bits, context->target.address)
READER(object, name, context->target.object)
READER(database, name, context->target.database)
READER(relation, name, context->target.relation)
READER(fork, name, context->target.fork)
READER(block, bits, context->target.block_plus_one)
READER(site, name, stack_site(context->stack))
READER(extension, name, context->extension)
READER(stack, stack, context->stack)
READER(query, name, context->query)
READER(query_id, number, context->query_id)
READER(pid, bits, context->pid)
READER(backend_type, name, context->backend_type)
READER(strategy, name, context->strategy)
READER(host, name, context->host)
READER(outcome, name, outcome_names[context->is_unfinished])
READER(state, name, state_names[context->state])
READER(holder, bits, context->holder_pid)
READER(holder_site, name, stack_site(context->holder_stack))
READER(holder_stack, stack, context->holder_stack)
READER(holder_query, name, context->holder_query)

static const struct key keys[] = {
    {"lock", lock_of, VALUE_NAME, false},
    {"kind", kind_of, VALUE_NAME, false},
    {"mode", mode_of, VALUE_NAME, false},
    {"instance", instance_of, VALUE_INSTANCE, false},
    {"address", address_of, VALUE_ADDRESS, false},
    {"object", object_of, VALUE_NAME, false},
    {"database", database_of, VALUE_NAME, false},
    {"relation", relation_of, VALUE_NAME, false},
    {"fork", fork_of, VALUE_NAME, false},
    {"block", block_of, VALUE_BLOCK, false},
    {"site", site_of, VALUE_NAME, false},
    {"extension", extension_of, VALUE_NAME, false},
    {"stack", stack_of, VALUE_STACK, false},
    {"query", query_of, VALUE_QUERY, false},
    {"query_id", query_id_of, VALUE_NUMBER, false},
    {"pid", pid_of, VALUE_NUMBER, false},
    {"backend_type", backend_type_of, VALUE_NAME, false},
    {"strategy", strategy_of, VALUE_NAME, false},
    {"host", host_of, VALUE_NAME, false},
    {"outcome", outcome_of, VALUE_NAME, false},
    {"state", state_of, VALUE_NAME, true},
    {"holder", holder_of, VALUE_NUMBER, true},
    {"holder_site", holder_site_of, VALUE_NAME, true},
    {"holder_stack", holder_stack_of, VALUE_STACK, true},
    {"holder_query", holder_query_of, VALUE_QUERY, true},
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

bool grouping_has(const struct grouping *grouping, const char *key_name)
{
    for (size_t i = 0; i < grouping->count; i++)
        if (strcmp(grouping->keys[i]->name, key_name) == 0)
            return true;
    return false;
}

bool grouping_splits_waits(const struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->keys[i]->splits_waits)
            return true;
    return false;
}

struct transient_needs grouping_needs(const struct grouping *grouping)
{
    return (struct transient_needs){
        .stack = grouping_has(grouping, "stack") || grouping_has(grouping, "site"),
        .query = grouping_has(grouping, "query"),
        .holder_stack =
            grouping_has(grouping, "holder_stack") || grouping_has(grouping, "holder_site"),
        .holder_query = grouping_has(grouping, "holder_query"),
    };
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
        if (!grouping_has(grouping, key->name))
            grouping->keys[grouping->count++] = key;
        found = true;
    }
    return found || fail(error, "the list of keys is empty" HINT "the keys are %s", choices);
}

bool key_is_numeric(const struct key *key)
{
    return key->type == VALUE_NUMBER || key->type == VALUE_BLOCK;
}

char *key_text(const struct key *key, const struct context *context)
{
    union value value = key->of(context);
    if (!value.bits)
        return g_strdup(UNKNOWN_NAME);
    if (key->type == VALUE_NAME || key->type == VALUE_QUERY)
        return g_strdup(value.name);
    if (key_is_numeric(key))
        return g_strdup_printf("%" PRId64, value.number - (key->type == VALUE_BLOCK));
    if (key->type == VALUE_ADDRESS)
        return g_strdup_printf("0x%" PRIx64, value.bits);
    if (key->type == VALUE_INSTANCE)
        return instance_text(value.instance);
    GString *text = g_string_new(value.stack->frames[0]);
    for (size_t i = 1; i < value.stack->depth; i++)
        g_string_append(g_string_append(text, CALLED_BY), value.stack->frames[i]);
    return g_string_free(text, FALSE);
}

/* 0 if it takes more than the first frames that differ to tell. */
static int compare_frames(const struct call_stack *left, const struct call_stack *right)
{
    for (size_t i = 0; i < MIN(left->depth, right->depth); i++)
        if (left->frames[i] != right->frames[i])
            return strncmp(left->frames[i], right->frames[i],
                           MIN(strlen(left->frames[i]), strlen(right->frames[i])));
    return 0;
}

int key_compare(const struct key *key, const struct context *left, const struct context *right)
{
    union value one = key->of(left), other = key->of(right);
    if (key->type == VALUE_NAME || key->type == VALUE_QUERY)
        return strcmp(one.name ?: UNKNOWN_NAME, other.name ?: UNKNOWN_NAME);
    bool are_stacks = key->type == VALUE_STACK && one.stack && other.stack;
    int order = are_stacks ? compare_frames(one.stack, other.stack) : 0;
    if (order)
        return order;
    g_autofree char *left_text = key_text(key, left), *right_text = key_text(key, right);
    return strcmp(left_text, right_text);
}

char *grouping_label(const struct grouping *grouping, const struct context *context)
{
    GString *label = g_string_new(NULL);
    for (size_t i = 0; i < grouping->count; i++) {
        const struct key *key = grouping->keys[i];
        g_autofree char *text = key->type == VALUE_STACK
                                    ? g_strdup(stack_site(key->of(context).stack) ?: UNKNOWN_NAME)
                                    : key_text(key, context);
        g_string_append_printf(label, "%s%s", i ? ", " : "", text);
    }
    return g_string_free(label, FALSE);
}
