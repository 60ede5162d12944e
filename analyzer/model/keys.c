#include "analyzer/model/keys.h"

#include <inttypes.h>

#include "common/fail.h"
#include "common/output/layout.h"

static const char *const state_names[] = {[STATE_HELD] = "held", [STATE_WOKEN] = "woken"};
static const char *const outcome_names[] = {"finished", "unfinished"};

/* A row has the name, the type, the value in `context`, and any flags of struct key. */
#define KEYS(KEY)                                                                                  \
    KEY(lock, VALUE_NAME, .name = context->lock)                                                   \
    KEY(kind, VALUE_NAME, .name = context->kind)                                                   \
    KEY(mode, VALUE_NAME, .name = context->mode)                                                   \
    KEY(instance, VALUE_INSTANCE, .instance = context->target.instance)                            \
    KEY(address, VALUE_ADDRESS, .bits = context->target.address)                                   \
    KEY(object, VALUE_NAME, .name = context->target.object)                                        \
    KEY(database, VALUE_NAME, .name = context->target.database, .is_user_name = true)              \
    KEY(relation, VALUE_NAME, .name = context->target.relation, .is_user_name = true)              \
    KEY(fork, VALUE_NAME, .name = context->target.fork)                                            \
    KEY(block, VALUE_BLOCK, .bits = context->target.block_plus_one)                                \
    KEY(site, VALUE_NAME, .name = stack_site(context->stack), .is_site = true)                     \
    KEY(extension, VALUE_NAME, .name = context->extension)                                         \
    KEY(stack, VALUE_STACK, .stack = context->stack)                                               \
    KEY(query, VALUE_QUERY, .name = context->query)                                                \
    KEY(query_id, VALUE_NUMBER, .number = context->query_id)                                       \
    KEY(pid, VALUE_NUMBER, .bits = context->pid)                                                   \
    KEY(backend_type, VALUE_NAME, .name = context->backend_type)                                   \
    KEY(strategy, VALUE_NAME, .name = context->strategy)                                           \
    KEY(host, VALUE_NAME, .name = context->host, .is_user_name = true)                             \
    KEY(outcome, VALUE_NAME, .name = outcome_names[context->is_unfinished])                        \
    KEY(state, VALUE_NAME, .name = state_names[context->state], .splits_waits = true)              \
    KEY(holder, VALUE_NUMBER, .bits = context->holder_pid, .splits_waits = true)                   \
    KEY(holder_site, VALUE_NAME, .name = stack_site(context->holder_stack), .splits_waits = true,  \
        .is_site = true)                                                                           \
    KEY(holder_stack, VALUE_STACK, .stack = context->holder_stack, .splits_waits = true)           \
    KEY(holder_query, VALUE_QUERY, .name = context->holder_query, .splits_waits = true)

#define KEY_FUNCTION(key, type, value_in_context, ...)                                             \
    static union value key##_of(const struct context *context)                                     \
    {                                                                                              \
        return (union value){value_in_context};                                                    \
    }
KEYS(KEY_FUNCTION)

#define KEY_ROW(key, type, value_in_context, ...) {.name = #key, key##_of, type, __VA_ARGS__},
static const struct key keys[] = {KEYS(KEY_ROW)};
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
    struct transient_needs needs = {0};
    for (size_t i = 0; i < grouping->count; i++) {
        const struct key *key = grouping->keys[i];
        if (key->type == VALUE_STACK || key->is_site)
            *(key->splits_waits ? &needs.holder_stack : &needs.stack) = true;
        if (key->type == VALUE_QUERY)
            *(key->splits_waits ? &needs.holder_query : &needs.query) = true;
    }
    return needs;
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

struct grouping grouping_of(const char *list)
{
    struct grouping grouping = {0};
    grouping_add(&grouping, list, NULL);
    return grouping;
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

/* Orders stacks by their first frames that differ. 0 if those do not decide it. */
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
