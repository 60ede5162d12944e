/*
 * PostgreSQL reports each statement for pg_stat_activity, and we note_activity a private copy. Its
 * own pointers will not do: debug_query_string is NULL while an extended-protocol transaction
 * commits, and has the same address for one statement after another.
 *
 * A mistyped statement has its values outside quotes, and only the server can tell that it is
 * mistyped. So we follow how far it gets: read from the client, accepted by the parser, and passed
 * to the rewriter once its names are found. An error leaves by longjmp, so the later stages are
 * never noted. Text that is reported without having just been read is that of a prepared statement
 * or a parallel leader, which has passed all three.
 */
#include "preload/hooks/statement.h"

#include "common/scrub.h"
#include "preload/abi/hash.h"
#include "preload/hooks/hooks.h"
#include "preload/waits/names.h"

/* Scrubbing shortens a statement, often by much, so we keep more of it than a record holds. */
#define STATEMENT_BYTES (4 * QUERY_BYTES)

struct query_record last_query = {.header.type = RECORD_QUERY};

static char statement[STATEMENT_BYTES];
static bool is_scrubbed;
static struct knowledge known;
static bool id_is_safe, id_may_be_nested;
static const char *last_received, *last_reported; /* only compared: they may have been freed */

/* The start of PostgreSQL's List. */
struct list {
    int tag, length;
};

static void (*stock_report_activity)(int state, const char *text);
static const char *(*stock_get_message_string)(void *message);
static struct list *(*stock_parser)(const char *text, int mode);
static struct list *(*stock_rewrite)(void *query);

static void note_activity(bool is_running, const char *text)
{
    POKE(self.slot->session_state, is_running ? SESSION_RUNNING : SESSION_IDLE);
    backend_type_id();
    if (text || !is_running) {
        size_t length = text && !hooks_are_inert() ? strnlen(text, sizeof statement - 1) : 0;
        *(char *)mempcpy(statement, text ? text : "", length) = '\0';
        known = (struct knowledge){
            .checked = text == last_received ? CHECKED_NOT_YET : CHECKED_NAMES,
            .is_cut = length == sizeof statement - 1,
            .is_one_statement = text != last_received,
        };
        last_reported = text;
        is_scrubbed = id_may_be_nested = false;
    }
}

static void note_checked(enum checked checked)
{
    known.checked = checked;
    is_scrubbed = false;
}

static const char *hook_get_message_string(void *message)
{
    return last_received = stock_get_message_string(message);
}

/* PostgreSQL 13 has no mode, and no query id. In later versions, 0 parses whole statements. */
static struct list *hook_parser(const char *text, int mode)
{
    if (text != last_reported) {
        /* While there is no id, the server takes that of the next statement, even a nested one. */
        id_may_be_nested |= mode == 0 && postgres_query_id() == 0;
        return stock_parser(text, mode);
    }
    note_checked(CHECKED_NOT_YET);
    struct list *statements = stock_parser(text, mode);
    known.is_one_statement = statements && statements->length == 1;
    note_checked(CHECKED_SYNTAX);
    return statements;
}

static struct list *hook_rewrite(void *query)
{
    if (known.checked == CHECKED_SYNTAX)
        note_checked(CHECKED_NAMES);
    return stock_rewrite(query);
}

static void hook_report_activity(int state, const char *text)
{
    note_activity(postgres_state_is_running(state), text);
    stock_report_activity(state, text);
}

void statement_adopt(void)
{
    if (!*postgres.statement)
        return;
    note_activity(true, *postgres.statement);
    known.checked = CHECKED_UNKNOWN;
    known.is_one_statement = false;
}

/* The server clears debug_query_string after an error, before it aborts the transaction. */
static bool has_failed_a_check(void)
{
    bool awaits_check = known.checked == CHECKED_SYNTAX ||
                        (known.checked == CHECKED_NAMES && !known.is_one_statement);
    return awaits_check && !*postgres.statement;
}

const struct query_record *statement_query(void)
{
    if (has_failed_a_check())
        note_checked(CHECKED_NOT_YET);
    struct query *query = &last_query.query;
    bool is_raw = raw_queries_are_wanted();
    if (is_scrubbed && query->is_raw == is_raw)
        return &last_query;
    struct scrubbed scrubbed = scrub_checked(statement, known, query->text, sizeof query->text);
    size_t length = scrubbed.length;
    id_is_safe = length && scrubbed.id_is_safe;
    if (is_raw) {
        length = strnlen(statement, sizeof query->text - 1);
        *(char *)mempcpy(query->text, statement, length) = '\0';
    }
    is_scrubbed = true;
    query->is_raw = is_raw;
    query->hash = length ? hash_bytes(is_raw, query->text, length) : 0;
    last_query.header.bytes = query_record_bytes(length);
    return &last_query;
}

uint64_t statement_query_id(void)
{
    uint64_t id = postgres_query_id();
    /* A worker has the id of its leader's outermost statement, but may have a nested one's text. */
    if (!id || id_may_be_nested || strcmp(postgres_backend_type_name(), "parallel worker") == 0)
        return 0;
    statement_query();
    return id_is_safe ? id : 0;
}

const struct hook statement_hooks[] = {
    {"pgstat_report_activity", 2, hook_report_activity, .original = &stock_report_activity,
     .needs_known_version = true},
    {"pq_getmsgstring", 1, hook_get_message_string, .original = &stock_get_message_string,
     .needs_known_version = true},
    {"raw_parser", 2, hook_parser, .original = &stock_parser, .needs_known_version = true},
    {"QueryRewrite", 1, hook_rewrite, .original = &stock_rewrite, .needs_known_version = true},
    {0},
};
