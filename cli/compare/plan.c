#include "cli/compare/plan.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/cluster/load.h"
#include "cli/compare/load_run.h"
#include "common/fail.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"

#define DEFAULT_DURATION_NS (60 * NS_PER_S)
#define LIST_LIMIT 64
#define CLIENT_LIMIT 100000
#define RESTART_LIMIT 1000
#define SCALE_LIMIT 100000
#define SLICE_LIMIT 1000000

/* The items of an option that may be repeated, with commas between them. */
static char **split_list(const char *option, char **lists, GError **error)
{
    g_autofree char *all = g_strjoinv(",", lists);
    g_auto(GStrv) items = g_strsplit(all, ",", 0);
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    size_t count = 0;
    for (char **item = items; *item; item++)
        if (*g_strstrip(*item) && ++count <= LIST_LIMIT)
            g_strv_builder_add(kept, *item);
    if (count > 0 && count <= LIST_LIMIT)
        return g_strv_builder_end(kept);
    fail(error, "--%s needs 1 to %d values" HINT "put commas between them", option, LIST_LIMIT);
    return NULL;
}

static bool read_number(const char *option, const char *text, unsigned least, unsigned most,
                        unsigned *number, GError **error)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    guint64 value;
    if (!g_ascii_string_to_unsigned(digits, 10, least, most, &value, NULL))
        return fail(error, "--%s cannot be \"%.60s\"" HINT "give a whole number from %u to %u",
                    option, text, least, most);
    *number = value;
    return true;
}

/* Without the option, the list is one NO_STRATEGY. */
static bool read_strategies(enum strategy_family family, char **lists,
                            enum strategy list[LIST_LIMIT], size_t *count, GError **error)
{
    list[0] = NO_STRATEGY;
    *count = 1;
    if (!lists)
        return true;
    g_auto(GStrv) names = split_list(strategy_families[family].option, lists, error);
    for (*count = 0; names && names[*count]; ++*count)
        if (!cli_strategy(family, names[*count], &list[*count], error))
            return false;
    return names;
}

static void add_candidate(struct plan *plan, enum strategy spin, enum strategy lwlock)
{
    struct candidate *candidate = &plan->candidates[plan->candidate_count++];
    *candidate =
        (struct candidate){.strategies = {[FAMILY_SPINLOCK] = spin, [FAMILY_LWLOCK] = lwlock}};
    if (spin == NO_STRATEGY || lwlock == NO_STRATEGY || spin == lwlock)
        candidate->name = g_strdup(strategies[MIN(spin, lwlock)].name);
    else
        candidate->name =
            g_strdup_printf("spin=%s lwlock=%s", strategies[spin].name, strategies[lwlock].name);
}

/* Stock first, and then each pair of a spinlock and an LWLock strategy. A repeat of stock stays. */
static bool read_candidates(const struct compare_options *options, struct plan *plan,
                            GError **error)
{
    char *adaptive[] = {"adaptive", NULL};
    bool is_default = !options->strategies[FAMILY_SPINLOCK] && !options->strategies[FAMILY_LWLOCK];
    enum strategy lists[FAMILY_COUNT][LIST_LIMIT], stock[FAMILY_COUNT];
    size_t counts[FAMILY_COUNT];
    for (enum strategy_family family = 0; family < FAMILY_COUNT; family++) {
        if (!read_strategies(family, is_default ? adaptive : options->strategies[family],
                             lists[family], &counts[family], error))
            return false;
        stock[family] = lists[family][0] == NO_STRATEGY ? NO_STRATEGY : STRATEGY_STOCK;
    }
    size_t pairs = counts[FAMILY_SPINLOCK] * counts[FAMILY_LWLOCK];
    if (pairs >= CANDIDATE_LIMIT)
        return fail(error, "that makes %zu combinations of strategies" HINT "the limit is %d",
                    pairs, CANDIDATE_LIMIT - 1);
    add_candidate(plan, stock[FAMILY_SPINLOCK], stock[FAMILY_LWLOCK]);
    bool has_met_stock = false;
    for (size_t i = 0; i < pairs; i++) {
        enum strategy spin = lists[FAMILY_SPINLOCK][i / counts[FAMILY_LWLOCK]];
        enum strategy lwlock = lists[FAMILY_LWLOCK][i % counts[FAMILY_LWLOCK]];
        bool is_stock = spin == stock[FAMILY_SPINLOCK] && lwlock == stock[FAMILY_LWLOCK];
        if (!is_stock || has_met_stock)
            add_candidate(plan, spin, lwlock);
        has_met_stock |= is_stock;
    }
    return true;
}

static int by_value(const void *left, const void *right)
{
    return (int)*(const unsigned *)left - (int)*(const unsigned *)right;
}

static bool read_clients(const struct compare_options *options,
                         const struct pgbench_options *pgbench, struct plan *plan, GError **error)
{
    plan->clients = g_array_new(FALSE, FALSE, sizeof(unsigned));
    g_autofree char *line = g_strjoinv(" ", plan->command);
    if (!options->clients != !strstr(line, CLIENTS_PLACEHOLDER))
        return fail(error, "--clients and " CLIENTS_PLACEHOLDER " in the command go together" HINT
                           "as in: --clients 1,8,64 -- pgbench -S -c " CLIENTS_PLACEHOLDER);
    if (!options->clients) {
        g_array_append_val(plan->clients, pgbench->clients);
        return true;
    }
    g_auto(GStrv) items = split_list("clients", options->clients, error);
    for (char **item = items; items && *item; item++) {
        unsigned clients;
        if (!read_number("clients", *item, 1, CLIENT_LIMIT, &clients, error))
            return false;
        if (!g_array_binary_search(plan->clients, &clients, by_value, NULL))
            g_array_sort(g_array_append_val(plan->clients, clients), by_value);
    }
    return items;
}

static struct variant variant_with(const struct variant *base, const char *name, const char *value,
                                   bool varies)
{
    g_autofree char *setting = g_strconcat(name, "=", value, NULL);
    g_autofree char *printable = text_printable(setting);
    g_autoptr(GStrvBuilder) settings = g_strv_builder_new();
    g_strv_builder_addv(settings, (const char **)base->settings);
    g_strv_builder_add(settings, setting);
    return (struct variant){g_strv_builder_end(settings),
                            !varies      ? base->name
                            : base->name ? g_strconcat(base->name, " ", printable, NULL)
                                         : g_strdup(printable)};
}

/* PostgreSQL takes "16MB" but not "16mb" or "16M". */
static char *setting_value(const char *text)
{
    g_autoptr(GRegex) size =
        g_regex_new("^(\\d+) *(?:(k)|([mgt]))i?b?$", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    return g_regex_replace(size, text, -1, 0, "\\1\\L\\2\\E\\U\\3\\EB", 0, NULL);
}

static bool cross_setting(struct plan *plan, const char *text, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "=", 2);
    if (g_strv_length(parts) != 2 ||
        !g_regex_match_simple("^\\w[\\w.-]*$", g_strstrip(parts[0]), G_REGEX_RAW, 0))
        return fail(error,
                    "\"%.60s\" is not a setting and its values" HINT
                    "write it like wal_buffers=16MB,64MB",
                    text);
    g_autofree char *name = g_strdelimit(g_ascii_strdown(parts[0], -1), "-", '_');
    g_autofree char *start = g_strconcat(name, "=", NULL);
    for (char **other = g_array_index(plan->variants, struct variant, 0).settings; *other; other++)
        if (g_str_has_prefix(*other, start))
            return fail(error,
                        "--setting has %.60s twice" HINT
                        "give it once, with commas between its values",
                        name);
    g_auto(GStrv) values = split_list("setting", parts + 1, error);
    if (!values)
        return false;
    if (plan->variants->len * g_strv_length(values) > LIST_LIMIT)
        return fail(error, "that makes too many combinations of settings" HINT "the limit is %d",
                    LIST_LIMIT);

    g_autoptr(GArray) bases = plan->variants;
    plan->variants = g_array_new(FALSE, FALSE, sizeof(struct variant));
    for (guint i = 0; i < bases->len; i++) {
        for (char **typed = values; *typed; typed++) {
            g_autofree char *value = setting_value(*typed);
            struct variant variant =
                variant_with(&g_array_index(bases, struct variant, i), name, value, values[1]);
            g_array_append_val(plan->variants, variant);
        }
    }
    return true;
}

static bool read_variants(const struct compare_options *options, struct plan *plan, GError **error)
{
    static char *none[] = {NULL};
    plan->rounds = 1;
    plan->variants = g_array_new(FALSE, FALSE, sizeof(struct variant));
    g_array_append_val(plan->variants, (struct variant){.settings = none});
    for (char **setting = options->settings; setting && *setting; setting++)
        if (!cross_setting(plan, *setting, error))
            return false;
    bool varies = plan->variants->len > 1;
    if (varies)
        plan->rounds = DEFAULT_RESTARTS;
    if (plan->candidate_count == 1 && !varies && plan->clients->len == 1)
        return fail(error, "there is nothing to compare stock with" HINT
                           "name another strategy, or stock twice to see the noise");
    if (options->restarts && !varies)
        return fail(error, "--restarts is for comparing settings" HINT
                           "add one, as in --setting wal_buffers=16MB,64MB");
    return !options->restarts || read_number("restarts", options->restarts, FEWEST_PAIRS,
                                             RESTART_LIMIT, &plan->rounds, error);
}

static bool read_times(const struct compare_options *options, const struct pgbench_options *pgbench,
                       struct plan *plan, GError **error)
{
    uint64_t duration_ns = DEFAULT_DURATION_NS;
    if ((options->duration && !duration_parse(options->duration, &duration_ns, error)) ||
        (options->slice && !duration_parse(options->slice, &plan->slice_ns, error)))
        return false;
    plan->is_open_ended = !options->duration && pgbench->counts_transactions;
    plan->load_sets_length = plan->is_open_ended || (!options->duration && pgbench->seconds);
    plan->run_ns = !options->duration && pgbench->seconds ? pgbench->seconds * NS_PER_S
                                                          : duration_ns / plan->rounds;

    const char *reason = plan->load_lists_transactions
                             ? ""
                             : "; the server updates its transaction count only once a second";
    if (options->slice && plan->slice_ns < load_run_shortest_slice_ns(plan))
        return fail(error, "--slice is too short%s" HINT "give at least %s", reason,
                    duration_format(load_run_shortest_slice_ns(plan)).text);
    if (options->slice && plan->run_ns * plan->rounds / plan->slice_ns > SLICE_LIMIT)
        return fail(error, "that makes over %d slices" HINT "give a longer --slice", SLICE_LIMIT);
    uint64_t needed_ns = load_run_shortest_ns(plan) * (plan->load_sets_length ? 1 : plan->rounds);
    return plan->is_open_ended || plan->run_ns >= load_run_shortest_ns(plan) ||
           fail(error,
                "there is too little time to measure each strategy%s" HINT "give %s at least %ds",
                reason, plan->load_sets_length ? "pgbench's -T" : "--duration",
                (int)(needed_ns / NS_PER_S + 1));
}

static bool check_file(const char *option, const char *path, GError **error)
{
    return !path || access(path, R_OK) == 0 ||
           fail(error, "cannot read %s: %s" HINT "correct --%s", path, g_strerror(errno), option);
}

static bool read_recipe(const struct compare_options *options,
                        const struct pgbench_options *pgbench, struct plan *plan, GError **error)
{
    if (!options->throwaway && !options->settings && !options->bindir && !options->config &&
        !options->init && !options->scale)
        return true;
    if (options->server.directory || options->server.cluster || options->server.pid ||
        pgbench->names_server)
        return fail(error, "this comparison runs on a throwaway cluster, never on your server" HINT
                           "leave out -D, --cluster and --pid, and pgbench's host and port");
    if (!*plan->command)
        return fail(error, "a throwaway cluster has no traffic of its own" HINT
                           "add a load, as in: -- pgbench -c 64");
    if (options->init && options->scale)
        return fail(error, "--init takes the place of pgbench's tables, which --scale sizes" HINT
                           "give only one");
    struct throwaway_recipe *recipe = g_new(struct throwaway_recipe, 1);
    *recipe = (struct throwaway_recipe){
        .library = cli_companion("libpg_lockscope.so", error),
        .bindir = options->bindir,
        .config_hint = "correct --setting or --config",
        .init_file = options->init,
        .scale = DEFAULT_SCALE,
        .clients = g_array_index(plan->clients, unsigned, plan->clients->len - 1),
    };
    plan->recipe = recipe;
    return recipe->library && check_file("config", options->config, error) &&
           (!options->config ||
            g_file_get_contents(options->config, &recipe->config, NULL, error)) &&
           check_file("init", options->init, error) &&
           (!options->scale ||
            read_number("scale", options->scale, 1, SCALE_LIMIT, &recipe->scale, error));
}

bool compare_plan_read(const struct compare_options *options, struct plan *plan, GError **error)
{
    struct pgbench_options pgbench = pgbench_options(plan->command);
    plan->load_lists_transactions = load_lists_transactions(&pgbench);
    if (pgbench.initializes)
        return fail(error, "pgbench -i only creates tables, so it cannot be the load" HINT
                           "run it by itself first");
    if (!read_candidates(options, plan, error) || !read_clients(options, &pgbench, plan, error) ||
        !read_variants(options, plan, error) || !read_times(options, &pgbench, plan, error) ||
        !read_recipe(options, &pgbench, plan, error))
        return false;
    /* A throwaway cluster brings its own pgbench. */
    return !*plan->command || (plan->recipe && strcmp(*plan->command, "pgbench") == 0) ||
           command_check(plan->command, error);
}
