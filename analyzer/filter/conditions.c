#include "analyzer/filter/conditions.h"

#include "common/fail.h"
#include "common/text.h"

#define MOST_CONDITIONS 256
#define LONGEST_CONDITION_BYTES 2048
#define MOST_REMEMBERED_VALUES 65536
#define MOST_LISTED_VALUES 20
#define MOST_LISTED_LETTERS 60

struct condition {
    const struct key *key;
    char *typed, *folded; /* the value as typed, and case-folded */
    uint64_t bits;        /* of a number or an address */
    bool is_negated, means_unknown, has_matched;
};

/* The result for one value of a key. Notes on conditions that match nothing list these values. */
struct seen_value {
    struct context context; /* of the first wait with the value */
    bool passes;
};

struct conditions {
    GArray *all;
    struct grouping keys;
    GHashTable *seen[GROUPING_CAPACITY]; /* for each key, by the value's bits */
};

static struct condition *condition_at(const struct conditions *conditions, guint place)
{
    return &g_array_index(conditions->all, struct condition, place);
}

static bool has_bits(const struct key *key)
{
    return key_is_numeric(key) || key->type == VALUE_ADDRESS;
}

static bool parse_bits(struct condition *condition, GError **error)
{
    const struct key *key = condition->key;
    const char *text = condition->folded;
    if (key->type == VALUE_ADDRESS)
        return g_ascii_string_to_unsigned(text + (g_str_has_prefix(text, "0x") ? 2 : 0), 16, 0,
                                          UINT64_MAX, &condition->bits, NULL) ||
               fail(error, "\"%.60s\" is not an address" HINT "write it like 0x7f3a5c001080",
                    condition->typed);
    gint64 number;
    if (!g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &number, NULL))
        return fail(error, "%s takes a number, not \"%.60s\"" HINT "`--by %s` lists the values",
                    key->name, condition->typed, key->name);
    condition->bits = (uint64_t)number + (key->type == VALUE_BLOCK);
    return true;
}

static bool add_condition(struct conditions *conditions, const char *given, GError **error)
{
    if (strlen(given) > LONGEST_CONDITION_BYTES || conditions->all->len == MOST_CONDITIONS)
        return fail(error,
                    "--where is limited to %d conditions of %d bytes each" HINT
                    "a part of a query is enough, and * stands for any text in a name",
                    MOST_CONDITIONS, LONGEST_CONDITION_BYTES);
    g_autofree char *text = text_printable(given);
    g_autoptr(GRegex) form =
        g_regex_new("^\\s*(\\w[\\w -]*)(==?|!=|<>)\\s*+(.*\\S)\\s*$", 0, 0, NULL);
    g_auto(GStrv) parts = g_regex_split(form, text, 0);
    if (g_strv_length(parts) < 4)
        return fail(error,
                    "\"%.60s\" is not a condition" HINT
                    "write KEY=VALUE or KEY!=VALUE, such as --where lock=LockManager",
                    text);
    struct grouping one = {0};
    if (!grouping_add(&one, parts[1], error) || !grouping_add(&conditions->keys, parts[1], error))
        return false;
    struct condition condition = {
        .key = one.keys[0],
        .typed = g_strdup(parts[3]),
        .folded = g_utf8_casefold(parts[3], -1),
        .is_negated = parts[2][0] != '=',
        .means_unknown =
            text_same_name(parts[3], "unknown") || text_same_name(parts[3], UNKNOWN_NAME),
    };
    GArray *all = g_array_append_val(conditions->all, condition);
    return !has_bits(condition.key) || condition.means_unknown ||
           parse_bits(&g_array_index(all, struct condition, all->len - 1), error);
}

static void seen_value_free(void *seen)
{
    context_release(&((struct seen_value *)seen)->context);
    g_free(seen);
}

struct conditions *conditions_parse(char *const *texts, GError **error)
{
    struct conditions *conditions = g_new0(struct conditions, 1);
    conditions->all = g_array_new(FALSE, FALSE, sizeof(struct condition));
    for (; texts && *texts; texts++) {
        if (!add_condition(conditions, *texts, error)) {
            conditions_free(conditions);
            return NULL;
        }
    }
    for (size_t i = 0; i < conditions->keys.count; i++)
        conditions->seen[i] = g_hash_table_new_full(NULL, NULL, NULL, seen_value_free);
    return conditions;
}

void conditions_free(struct conditions *conditions)
{
    for (guint i = 0; i < conditions->all->len; i++) {
        g_free(condition_at(conditions, i)->typed);
        g_free(condition_at(conditions, i)->folded);
    }
    for (size_t i = 0; i < conditions->keys.count; i++)
        g_clear_pointer(&conditions->seen[i], g_hash_table_unref);
    g_array_unref(conditions->all);
    g_free(conditions);
}

const struct grouping *conditions_keys(const struct conditions *conditions)
{
    return &conditions->keys;
}

static bool name_matches(const struct condition *condition, const char *name)
{
    g_autofree char *folded = g_utf8_casefold(name, -1);
    if (condition->key->type == VALUE_QUERY)
        return strstr(folded, condition->folded);
    if (strchr(condition->folded, '*'))
        return g_pattern_match_simple(condition->folded, folded);
    if (strcmp(condition->key->name, "lock") == 0)
        return lock_name_matches(name, condition->typed);
    if (condition->key->is_user_name)
        return strcmp(folded, condition->folded) == 0;
    return text_same_name(name, condition->typed);
}

static bool matches(const struct condition *condition, const struct context *context)
{
    union value value = condition->key->of(context);
    if (!value.bits || condition->means_unknown)
        return !value.bits && condition->means_unknown;
    if (has_bits(condition->key))
        return value.bits == condition->bits;
    if (condition->key->type != VALUE_STACK) {
        g_autofree char *text = key_text(condition->key, context);
        return name_matches(condition, text);
    }
    for (size_t i = 0; i < value.stack->depth; i++)
        if (name_matches(condition, value.stack->frames[i]))
            return true;
    return false;
}

static bool key_passes(struct conditions *conditions, size_t place, const struct context *context)
{
    const struct key *key = conditions->keys.keys[place];
    void *bits = GSIZE_TO_POINTER(key->of(context).bits);
    const struct seen_value *known = g_hash_table_lookup(conditions->seen[place], bits);
    if (known)
        return known->passes;

    bool wants_some = false, is_wanted = false, is_refused = false;
    for (guint i = 0; i < conditions->all->len; i++) {
        struct condition *condition = condition_at(conditions, i);
        if (condition->key != key)
            continue;
        bool is_match = matches(condition, context);
        condition->has_matched |= is_match;
        wants_some |= !condition->is_negated;
        *(condition->is_negated ? &is_refused : &is_wanted) |= is_match;
    }
    struct seen_value seen = {*context, (is_wanted || !wants_some) && !is_refused};
    if (g_hash_table_size(conditions->seen[place]) < MOST_REMEMBERED_VALUES) {
        context_keep(context);
        g_hash_table_insert(conditions->seen[place], bits, g_memdup2(&seen, sizeof seen));
    }
    return seen.passes;
}

bool conditions_pass(struct conditions *conditions, const struct context *context, bool of_holder)
{
    bool passes = true;
    for (size_t i = 0; i < conditions->keys.count; i++)
        if (conditions->keys.keys[i]->splits_waits == of_holder)
            passes &= key_passes(conditions, i, context);
    return passes;
}

static void append_conditions(GString *text, const struct conditions *conditions,
                              const struct key *key, bool negated)
{
    const char *separator = text->len ? ", " : "";
    for (guint i = 0; i < conditions->all->len; i++) {
        const struct condition *condition = condition_at(conditions, i);
        if (condition->key != key || condition->is_negated != negated)
            continue;
        g_string_append_printf(text, "%s%s%s%s", separator, key->name, negated ? "!=" : "=",
                               condition->typed);
        separator = negated ? ", " : " or ";
    }
}

char *conditions_text(const struct conditions *conditions)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < conditions->keys.count; i++) {
        append_conditions(text, conditions, conditions->keys.keys[i], false);
        append_conditions(text, conditions, conditions->keys.keys[i], true);
    }
    return g_string_free(text, FALSE);
}

/* Whole stacks would fill the screen, so their sites stand for them. */
static char *listed_value(const struct key *key, const struct context *context)
{
    g_autofree char *text = grouping_label(&(struct grouping){1, {key}}, context);
    return g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), MOST_LISTED_LETTERS));
}

static char *list_values(const struct key *key, GHashTable *seen)
{
    g_autoptr(GHashTable) distinct = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter values;
    g_hash_table_iter_init(&values, seen);
    for (void *value; g_hash_table_iter_next(&values, NULL, &value);)
        g_hash_table_add(distinct, listed_value(key, &((struct seen_value *)value)->context));
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(distinct), (GCompareFunc)g_strcmp0);
    GString *list = g_string_new(NULL);
    const GList *name = names;
    for (int i = 0; name && i < MOST_LISTED_VALUES; i++, name = name->next)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)name->data);
    if (name || key->type == VALUE_STACK)
        g_string_append_printf(list, " and more: --by %s lists them", key->name);
    return g_string_free(list, FALSE);
}

void conditions_note_unmatched(const struct conditions *conditions, GPtrArray *sentences)
{
    for (size_t place = 0; place < conditions->keys.count; place++) {
        const struct key *key = conditions->keys.keys[place];
        for (guint i = 0; i < conditions->all->len; i++) {
            const struct condition *condition = condition_at(conditions, i);
            if (condition->key != key || condition->has_matched ||
                !g_hash_table_size(conditions->seen[place]))
                continue;
            g_autofree char *values = list_values(key, conditions->seen[place]);
            g_ptr_array_add(sentences, g_strdup_printf("No wait has %s=%s. The values are %s.",
                                                       key->name, condition->typed, values));
        }
    }
}
