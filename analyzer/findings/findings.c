#include "analyzer/findings/findings.h"

#include "analyzer/filter/filter.h"
#include "common/units.h"

/*
 * On a server that is short of CPUs any holder may be preempted, so every lock has some waits. A
 * finding must explain a good part of the waiting, and that waiting must matter to the server.
 */
#define LEAST_PERCENT_OF_WAITING 20
#define LEAST_PERCENT_OF_ACTIVE 5
#define LEAST_WAIT_NS NS_PER_S

/* One preempted holder can stop every session once. A pattern repeats, or has long waits. */
#define LEAST_WAITS 200
#define LONG_WAIT_NS NS_PER_S

/* For needs_few_pages: half of the time must be on this many. */
#define FEW_PAGES 8

/* A lock or query with a smaller share is not named as evidence. */
#define LEAST_EVIDENCE_PERCENT 10
#define LONGEST_QUERY_LETTERS 150

static bool is_at_least(uint64_t part, unsigned percent, uint64_t whole)
{
    return part >= whole / 100 * percent;
}

static bool matches_any(const char *const *patterns, const char *name)
{
    if (!patterns)
        return true;
    for (; name && *patterns; patterns++)
        if (g_pattern_match_simple(*patterns, name))
            return true;
    return false;
}

static bool has_frame(const struct call_stack *stack, const char *const *patterns, size_t within)
{
    /* Inlined frames add no distance, or a debug file would push a frame out of reach. */
    for (size_t i = 1, distance = 1; stack && i < stack->depth && (!within || distance <= within);
         i++) {
        if (matches_any(patterns, stack->frames[i]))
            return true;
        distance += !stack->sources[i].is_inlined;
    }
    return false;
}

static bool wait_matches(const struct context *wait, const struct wait_match *match)
{
    return matches_any(match->locks, wait->lock) &&
           matches_any(match->objects, wait->target.object ?: wait->target.fork) &&
           matches_any(match->extensions, wait->extension) &&
           (!match->frames || has_frame(wait->stack, match->frames, match->within)) &&
           (!match->unless || !has_frame(wait->stack, match->unless, 0));
}

static const struct rule *rule_for(const struct context *wait)
{
    for (const struct rule *rule = rules; rule->name; rule++)
        for (size_t i = 0; i < MOST_MATCHES && rule->matches[i].locks; i++)
            if (wait_matches(wait, &rule->matches[i]))
                return rule;
    return NULL;
}

static struct profile *empty_like(const struct profile *detail)
{
    struct profile *subset = profile_new(&detail->grouping);
    subset->is_detail = true;
    return subset;
}

static void add_row(struct profile *subset, const struct row *row)
{
    struct amount amount = {.count = row->lengths.count, .wait_ns = row->wait_ns};
    if (amount.count && profile_count(subset, &amount))
        profile_charge(subset, profile_row(subset, &row->context), &amount);
}

/* Maps each rule that matches any waits to a profile of those waits. */
static GHashTable *sort_by_rule(const struct profile *targets)
{
    GHashTable *subsets = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)profile_free);
    GHashTableIter rows;
    g_hash_table_iter_init(&rows, targets->rows);
    for (void *row; g_hash_table_iter_next(&rows, &row, NULL);) {
        const struct rule *rule = rule_for(&((struct row *)row)->context);
        if (!rule)
            continue;
        if (!g_hash_table_contains(subsets, rule))
            g_hash_table_insert(subsets, (void *)rule, empty_like(targets));
        add_row(g_hash_table_lookup(subsets, rule), row);
    }
    return subsets;
}

/* The heaviest known value of a key. If there is none, all is zero. */
struct heaviest {
    struct context context;
    union value value;
    uint64_t wait_ns;
};

/* Of the first key. Further keys keep equal values apart, as a relation in two databases. */
static struct heaviest heaviest_by(const struct profile *subset, const char *keys)
{
    g_autoptr(Profile) grouped = profile_regroup(subset, keys);
    g_autoptr(GPtrArray) ranking = profile_ranking(grouped);
    for (guint i = 0; i < ranking->len; i++) {
        const struct row *row = ranking->pdata[i];
        union value value = grouped->grouping.keys[0]->of(&row->context);
        if (value.bits && value.name != name_intern(OTHERS_NAME))
            return (struct heaviest){row->context, value, row->wait_ns};
    }
    return (struct heaviest){0};
}

static bool is_on_few_pages(const struct profile *subset)
{
    g_autoptr(Profile) pages = profile_regroup(subset, "instance,database");
    g_autoptr(GPtrArray) ranking = profile_ranking(pages);
    uint64_t hot_ns = 0;
    for (guint i = 0; i < MIN(ranking->len, FEW_PAGES); i++) {
        const struct row *row = ranking->pdata[i];
        if (row->context.target.instance.block_plus_one)
            hot_ns += row->wait_ns;
    }
    return is_at_least(hot_ns, 50, subset->wait_ns);
}

static bool matters(const struct profile *subset, const struct profile *profile)
{
    uint64_t active_ns = overview_active_ns(&profile->overview);
    return subset->wait_ns >= LEAST_WAIT_NS && active_ns &&
           (subset->waits >= LEAST_WAITS || subset->wait_ns >= subset->waits * LONG_WAIT_NS) &&
           is_at_least(subset->wait_ns, LEAST_PERCENT_OF_WAITING, profile->wait_ns) &&
           is_at_least(subset->wait_ns, LEAST_PERCENT_OF_ACTIVE, active_ns);
}

#define add_evidence(finding, ...)                                                                 \
    g_ptr_array_add((finding)->evidence, g_strdup_printf(__VA_ARGS__))

static void describe_time(struct finding *finding, const struct profile *subset,
                          const struct profile *profile)
{
    g_autoptr(Profile) locks = profile_regroup(subset, "lock");
    g_autoptr(GPtrArray) ranking = profile_ranking(locks);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < ranking->len; i++) {
        const struct row *row = ranking->pdata[i];
        if (i > 0 && !is_at_least(row->wait_ns, LEAST_EVIDENCE_PERCENT, subset->wait_ns)) {
            g_string_append(names, " and others");
            break;
        }
        g_string_append_printf(names, "%s%s", i ? ", " : "", row->context.lock);
    }
    /* Active time is sampled, so it can come out a little short of the waits that are in it. */
    uint64_t active_ns = MAX(overview_active_ns(&profile->overview), subset->wait_ns);
    add_evidence(finding, "%s in %s for %s: %s of the time lost, %s of the server's active time.",
                 duration_format(subset->wait_ns).text,
                 count_of(subset->waits, "wait", "waits").text, names->str,
                 share_format(subset->wait_ns, profile->wait_ns, 0).text,
                 share_format(subset->wait_ns, active_ns, 0).text);
}

static void describe_objects(struct finding *finding, const struct profile *subset)
{
    struct heaviest object = heaviest_by(subset, "relation,database");
    if (!object.wait_ns)
        object = heaviest_by(subset, "object");
    if (object.wait_ns)
        add_evidence(finding, "The busiest object is %s, with %s of that.", object.value.name,
                     share_format(object.wait_ns, subset->wait_ns, 0).text);

    struct heaviest instance = heaviest_by(subset, "instance,lock");
    const struct target *target = &instance.context.target;
    if (target->partitions > 1 || target->instance.block_plus_one) {
        g_autofree char *name = instance_text(target->instance);
        add_evidence(finding, "The busiest %s is %s, with %s.",
                     target->partitions > 1 ? instance.context.lock : "page", name,
                     share_format(instance.wait_ns, subset->wait_ns, 0).text);
    }
}

/* These details do not have the waiter's stack, so their evidence is for the whole lock. */
static void describe_lock(struct finding *finding, const struct profile *detail, const char *lock,
                          const char *key, const char *role)
{
    g_autoptr(Profile) subset = empty_like(detail);
    GHashTableIter rows;
    g_hash_table_iter_init(&rows, detail->rows);
    for (void *row; g_hash_table_iter_next(&rows, &row, NULL);)
        if (((struct row *)row)->context.lock == lock)
            add_row(subset, row);
    struct heaviest heaviest = heaviest_by(subset, key);
    if (!heaviest.wait_ns ||
        !is_at_least(heaviest.wait_ns, LEAST_EVIDENCE_PERCENT, subset->wait_ns))
        return;
    glong letters = g_utf8_strlen(heaviest.value.name, -1);
    g_autofree char *text =
        g_utf8_substring(heaviest.value.name, 0, MIN(letters, LONGEST_QUERY_LETTERS));
    add_evidence(finding, "%s of all waiting for %s was %s: %s%s",
                 share_format(heaviest.wait_ns, subset->wait_ns, 0).text, lock, role, text,
                 letters > LONGEST_QUERY_LETTERS ? "..." : "");
}

static const char *text_for(const struct version_text texts[MOST_VERSION_TEXTS], int version)
{
    const char *text = NULL;
    for (size_t i = 0; i < MOST_VERSION_TEXTS && (i == 0 || texts[i].since); i++)
        if (version >= texts[i].since)
            text = texts[i].text;
    return text;
}

/* The literal means the same whatever standard_conforming_strings is. */
static char *sql_literal(const char *text)
{
    GString *literal = g_string_new(strchr(text, '\\') ? "E'" : "'");
    for (; *text; text++) {
        if (*text == '\'' || *text == '\\')
            g_string_append_c(literal, *text);
        g_string_append_c(literal, *text);
    }
    return g_string_free(g_string_append_c(literal, '\''), FALSE);
}

char *finding_query(const struct rule *rule, int version, const char *subject)
{
    g_auto(GStrv) pieces = g_strsplit(text_for(rule->query, version), SUBJECT, -1);
    g_autofree char *literal = sql_literal(subject ?: "");
    return g_strjoinv(literal, pieces);
}

char *finding_remedy(const struct rule *rule, int version)
{
    return g_strjoin(" ", rule->remedy, text_for(rule->version_remedy, version), NULL);
}

char *finding_caution(const struct rule *rule, int version)
{
    return g_strjoin(" ", rule->caution, text_for(rule->version_caution, version), NULL);
}

static struct finding *finding_new(const struct rule *rule, const struct profile *subset,
                                   const struct profile *profile)
{
    g_autofree char *keys = g_strconcat(rule->subject_key ?: "database", ",database", NULL);
    struct heaviest subject = heaviest_by(subset, keys);
    int version = (int)MIN(g_ascii_strtoull(profile->overview.server_version ?: "", NULL, 10), 999);
    struct finding finding = {
        .rule = rule,
        .subject = rule->subject_key ? subject.value.name : NULL,
        .database = subject.context.target.database,
        .waits = subset->waits,
        .wait_ns = subset->wait_ns,
        .stack = heaviest_by(subset, "stack").value.stack,
        .evidence = g_ptr_array_new_with_free_func(g_free),
        .remedy = finding_remedy(rule, version),
        .caution = finding_caution(rule, version),
    };
    finding.query = finding_query(rule, version, finding.subject);

    const char *lock = heaviest_by(subset, "lock").value.name;
    describe_time(&finding, subset, profile);
    describe_objects(&finding, subset);
    describe_lock(&finding, profile->details[DETAIL_QUERIES], lock, "query", "in");
    describe_lock(&finding, profile->details[DETAIL_HOLDERS], lock, "holder_query", "behind");
    return g_memdup2(&finding, sizeof finding);
}

static void finding_free(void *data)
{
    struct finding *finding = data;
    g_ptr_array_unref(finding->evidence);
    g_free(finding->query);
    g_free(finding->remedy);
    g_free(finding->caution);
    g_free(finding);
}

static int by_falling_time(const void *left_place, const void *right_place)
{
    const struct finding *left = *(struct finding *const *)left_place;
    const struct finding *right = *(struct finding *const *)right_place;
    return compare_numbers(right->wait_ns, left->wait_ns);
}

/* Among the waits that --where leaves, any pattern can look dominant and any page hot. */
static bool can_be_judged(const struct profile *profile)
{
    return profile->details[DETAIL_TARGETS] && !filter_picks_waits(profile->overview.filter);
}

bool findings_are_due(const struct profile *profile)
{
    return can_be_judged(profile) && matters(profile, profile);
}

GPtrArray *findings_of(const struct profile *profile)
{
    GPtrArray *findings = g_ptr_array_new_with_free_func(finding_free);
    if (!can_be_judged(profile))
        return findings;
    g_autoptr(GHashTable) subsets = sort_by_rule(profile->details[DETAIL_TARGETS]);
    for (const struct rule *rule = rules; rule->name; rule++) {
        const struct profile *subset = g_hash_table_lookup(subsets, rule);
        if (subset && matters(subset, profile) &&
            (!rule->needs_few_pages || is_on_few_pages(subset)))
            g_ptr_array_add(findings, finding_new(rule, subset, profile));
    }
    g_ptr_array_sort(findings, by_falling_time);
    g_ptr_array_set_size(findings, (int)MIN(findings->len, MOST_FINDINGS));
    return findings;
}
