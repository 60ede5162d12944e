/* Makes a later statement wait at a stage where no SQL can run. See probe_stage.sql. */
#include "tests/extension/probe.h"

#include "access/xact.h"
#include "parser/analyze.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/syscache.h"

Datum probe_wait(PG_FUNCTION_ARGS);

static char wanted[16];
static bool is_armed;

static void reach(const char *stage)
{
    if (!is_armed || strcmp(stage, wanted) != 0)
        return;
    *wanted = '\0';
    DirectFunctionCall1(probe_wait, CStringGetTextDatum("exclusive"));
}

static void at_invalidation(Datum argument, int cache, uint32 hash)
{
    if (!IsTransactionState())
        reach("start");
}

#if PG_VERSION_NUM < 140000
static void at_analysis(ParseState *state, Query *query)
#else
static void at_analysis(ParseState *state, Query *query, JumbleState *jumble)
#endif
{
    reach("analysis");
}

static void at_end(XactEvent event, void *argument)
{
    if (event == XACT_EVENT_PRE_COMMIT)
        reach("commit");
    if (event == XACT_EVENT_ABORT)
        reach("abort");
    is_armed |= event == XACT_EVENT_COMMIT;
}

PG_FUNCTION_INFO_V1(probe_wait_at);
Datum probe_wait_at(PG_FUNCTION_ARGS)
{
    probe_attach();
    text_to_cstring_buffer(PG_GETARG_TEXT_PP(0), wanted, sizeof wanted);
    CacheRegisterSyscacheCallback(AUTHOID, at_invalidation, 0);
    post_parse_analyze_hook = at_analysis;
    RegisterXactCallback(at_end, NULL);
    PG_RETURN_VOID();
}
