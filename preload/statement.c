/*
 * PostgreSQL reports each statement for pg_stat_activity, and we keep a private copy. Its own
 * pointers will not do: debug_query_string is NULL while an extended-protocol transaction commits,
 * and has the same address for one statement after another.
 */
#include "preload/statement.h"

#include "preload/hash.h"
#include "preload/names.h"
#include "preload/postgres.h"
#include "preload/process.h"
#include "preload/scrub.h"

/* Literals are most of a long statement, so more goes in than can come out. */
#define STATEMENT_BYTES (4 * QUERY_BYTES)

struct query_record last_query = {.header.type = RECORD_QUERY};

static char statement[STATEMENT_BYTES];
static bool is_scrubbed;
static void (*stock_report_activity)(int state, const char *text);

static void keep(bool is_running, const char *text)
{
    POKE(self.slot->activity, is_running ? ACTIVITY_RUNNING : ACTIVITY_IDLE);
    backend_type_id();
    if (text || !is_running) {
        size_t length = text && !hooks_are_inert() ? strnlen(text, sizeof statement - 1) : 0;
        *(char *)mempcpy(statement, text ? text : "", length) = '\0';
        is_scrubbed = false;
    }
}

static void hook_report_activity(int state, const char *text)
{
    keep(postgres_state_is_running(state), text);
    stock_report_activity(state, text);
}

void statement_adopt(void)
{
    if (*postgres.statement)
        keep(true, *postgres.statement);
}

const struct query_record *statement_query(void)
{
    struct query *query = &last_query.query;
    bool is_raw = raw_queries_are_wanted();
    if (is_scrubbed && query->is_raw == is_raw)
        return &last_query;
    size_t length;
    if (is_raw) {
        length = strnlen(statement, sizeof query->text - 1);
        *(char *)mempcpy(query->text, statement, length) = '\0';
    } else {
        length = scrub_statement(statement, query->text, sizeof query->text);
    }
    is_scrubbed = true;
    query->is_raw = is_raw;
    query->hash = length ? hash_bytes(is_raw, query->text, length) : 0;
    last_query.header.bytes = query_record_bytes(length);
    return &last_query;
}

const struct hook statement_hooks[] = {
    {"pgstat_report_activity", 2, hook_report_activity, .original = &stock_report_activity,
     .is_unchecked = true},
    {0},
};
