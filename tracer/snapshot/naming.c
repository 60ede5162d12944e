#include "tracer/snapshot/naming.h"

#include "analyzer/findings/alerts.h"
#include "analyzer/read/definitions.h"
#include "common/scrub.h"
#include "tracer/snapshot/dictionary.h"

/* Each wait in a slot has its stack and query with it, so little has to be remembered. */
#define DICTIONARY_SIZE 256
#define DEFINITIONS_PER_RESTART 4096
#define LOOK_UP_POLL_US 2000

struct naming {
    struct dictionary *dictionary;
    struct definitions *definitions;
    unsigned defined; /* since both last started over */
    struct relation_names *relation_names;
    guint relations_asked_for;
    struct catalog *catalog; /* NULL until a look-up has succeeded */
};

static void define(const struct event *event, void *data)
{
    struct naming *naming = data;
    naming->defined++;
    definitions_add(naming->definitions, event, NULL);
}

struct naming *naming_new(const struct live *live)
{
    struct naming *naming = g_new0(struct naming, 1);
    naming->dictionary =
        dictionary_new(live, (struct dictionary_options){define, naming, .size = DICTIONARY_SIZE});
    naming->definitions = definitions_new(&(struct grouping){0});
    naming->relation_names = relation_names_new(&live->server, -1);
    return naming;
}

void naming_free(struct naming *naming)
{
    dictionary_free(naming->dictionary);
    definitions_free(naming->definitions);
    relation_names_free(naming->relation_names);
    g_clear_pointer(&naming->catalog, catalog_free);
    g_free(naming);
}

struct context naming_lock(struct naming *naming, uint32_t id)
{
    const struct defined_lock *lock =
        definitions_lock(naming->definitions, dictionary_lock(naming->dictionary, id), NULL);
    return (struct context){.lock = lock->name, .kind = lock->name ? kind_name(lock->kind) : NULL};
}

static struct context name_context(struct naming *naming, const struct wait_context *raw)
{
    if (naming->defined >= DEFINITIONS_PER_RESTART) {
        naming->defined = 0;
        dictionary_forget(naming->dictionary);
        definitions_restart(naming->definitions, NULL, NULL);
    }
    uint32_t id = dictionary_context(naming->dictionary, raw);
    return definitions_context_ref(naming->definitions, id, NULL)->context;
}

static void add_query(struct naming *naming, struct query *query)
{
    if (query->is_raw) {
        g_autofree char *text = g_strndup(query->text, sizeof query->text);
        scrub_statement(text, query->text, sizeof query->text);
        query->is_raw = false;
    }
    dictionary_add_query(naming->dictionary, query);
}

static GArray *name_holders(struct naming *naming, const struct waiter *waiter)
{
    GArray *holders = holder_list_new();
    for (guint i = 0; i < waiter->holders->len; i++) {
        struct wait_context raw = dictionary_holder(
            naming->dictionary, &g_array_index(waiter->holders, struct holder, i));
        raw.lock = waiter->wait.context.lock; /* which gives the mode its name */
        holder_list_add(holders, name_context(naming, &raw));
    }
    return holders;
}

GArray *naming_waits(struct naming *naming, GArray *waiters, uint64_t time_ns)
{
    GArray *waits = open_waits_new();
    g_autoptr(GHashTable) named_holders =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < waiters->len; i++) {
        struct waiter *waiter = &g_array_index(waiters, struct waiter, i);
        struct current_wait *raw = &waiter->wait;
        if (raw->state != WAIT_OPEN)
            continue;
        if (!g_hash_table_contains(named_holders, waiter->holders))
            g_hash_table_insert(named_holders, waiter->holders, name_holders(naming, waiter));
        dictionary_add_stack(naming->dictionary, &raw->stack);
        add_query(naming, &raw->query);
        open_waits_add(waits, (struct open_wait){
                                  .context = name_context(naming, &raw->context),
                                  .holders = g_hash_table_lookup(named_holders, waiter->holders),
                                  .start_ns = raw->times.start_ns,
                                  .age_ns = time_ns - MIN(time_ns, raw->times.start_ns),
                                  .sequence = PEEK(raw->sequence),
                                  .is_steady = waiter->is_steady,
                              });
    }
    g_array_sort(waits, open_wait_compare);
    return waits;
}

/* Whether a session hangs in its start-up or in a look-up. Ours would hang too, and take a slot. */
static bool look_up_would_hang(const GArray *waits)
{
    for (guint i = 0; i < waits->len && wait_at(waits, i)->age_ns >= STUCK_NS; i++) {
        const struct context *context = &wait_at(waits, i)->context;
        const char *query = context->query ?: "";
        if (strstr(query, "pg_relation_filenode") || strstr(query, "pg_database") ||
            strstr(query, "search_path"))
            return true;
        for (size_t frame = 0; context->stack && frame < context->stack->depth; frame++)
            if (strcmp(context->stack->frames[frame], "InitPostgres") == 0)
                return true;
    }
    return false;
}

void naming_look_up(struct naming *naming, const GArray *open_waits, uint64_t patience_ns)
{
    if (look_up_would_hang(open_waits))
        return;
    const GArray *keys = dictionary_relations(naming->dictionary);
    if (naming->relations_asked_for < keys->len) {
        relation_names_want(naming->relation_names,
                            &g_array_index(keys, struct relation_key, naming->relations_asked_for),
                            keys->len - naming->relations_asked_for);
        naming->relations_asked_for = keys->len;
    }
    for (uint64_t end_ns = now_ns() + patience_ns;; g_usleep(LOOK_UP_POLL_US)) {
        if (relation_names_advance(naming->relation_names)) {
            json_auto_t *names = relation_names_json(naming->relation_names);
            g_clear_pointer(&naming->catalog, catalog_free);
            naming->catalog = catalog_new(names);
        }
        if (now_ns() >= end_ns || !relation_names_are_coming(naming->relation_names, end_ns))
            return;
    }
}

struct context naming_with_relation(const struct naming *naming, struct context context)
{
    /* A row that stands for many has given up its relation or its block for good. */
    if (g_strcmp0(context.target.relation, OTHERS_NAME) != 0) {
        struct instance instance = context.target.instance;
        target_name(&context.target, naming->catalog);
        if (instance.name == g_quark_from_static_string(OTHERS_NAME))
            context.target.instance = instance;
    }
    return context;
}
