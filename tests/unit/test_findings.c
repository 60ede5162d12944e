#include "analyzer/findings/findings.h"
#include "analyzer/formats/json.h"
#include "analyzer/formats/text/text.h"
#include "common/units.h"
#include "preload/abi/versions.h"
#include "tests/unit/unit.h"

#define SEED 11

/* A page is of file 100; a heavyweight lock has an object instead. */
struct waits {
    const char *lock, *frames, *object;
    uint64_t fork, block;
    uint64_t count; /* 1,000 if left out */
};

static const struct waits planning = {"LockManager", "LockAcquireExtended LockRelationOid",
                                      .object = "relation"};

static struct profile *server(const char *version, uint64_t active_s)
{
    struct profile *profile = profile_new(&(struct grouping){0});
    profile_add_details(profile);
    profile->overview.server_version = version;
    profile->overview.activity_ns[ACTIVITY_CPU] = active_s * NS_PER_S;
    return profile;
}

static void add(struct profile *profile, struct waits waits, uint64_t ms)
{
    g_autofree char *all = g_strconcat("LWLockAcquire ", waits.frames, NULL);
    g_auto(GStrv) names = g_strsplit(all, " ", -1);
    const char *frames[16];
    size_t depth = 0;
    for (; names[depth]; depth++)
        frames[depth] = name_intern(names[depth]);
    bool is_page = strcmp(waits.lock, "BufferContent") == 0;
    struct target_event target = {.instance = "",
                                  .object = waits.object ?: "",
                                  .relation = is_page ? 100 : 0,
                                  .is_file = is_page,
                                  .fork = waits.fork,
                                  .block = waits.block};
    struct context context = {.lock = name_intern(waits.lock),
                              .stack = stack_intern(frames, NULL, depth),
                              .target = target_named(&target, NULL)};
    struct profile *both[] = {profile, profile->details[DETAIL_TARGETS]};
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++)
        assert_true(profile_add(both[i], profile_row(both[i], &context), waits.count ?: 1000,
                                ms * NS_PER_MS, 0));
}

/* Frees the profile. */
static void assert_finds(struct profile *profile, const char *expected)
{
    g_autoptr(GPtrArray) findings = findings_of(profile);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < findings->len; i++)
        g_string_append_printf(names, "%s%s", i ? " " : "",
                               ((struct finding *)findings->pdata[i])->rule->name);
    assert_string_equal(names->str, expected);
    profile_free(profile);
}

TEST(the_stack_and_the_object_decide_not_the_lock)
{
    static const struct {
        struct waits waits;
        const char *rule;
    } cases[] = {
        {{"LockManager", "LockAcquireExtended LockRelationOid", .object = "relation"},
         "fast_path_overflow"},
        {{"LockManager", "LockAcquireExtended LockRelationOid LockTableCommand",
          .object = "relation"},
         ""},
        {{"LockManager", "LockAcquireExtended LockRelationOid InitPostgres", .object = "relation"},
         ""},
        {{"LockManager", "LockAcquireExtended XactLockTableWait", .object = "transactionid"}, ""},
        {{"LockManager", "LockAcquireExtended", .object = "advisory 42"}, "advisory_locks"},
        {{"LockManager", "LockAcquireExtended", .object = "object 0 of class 1262"}, "notify"},
        {{"BufferContent", .frames = "? table_index_fetch_tuple_check _bt_doinsert"},
         "hot_heap_page"},
        {{"BufferContent", .frames = "_bt_getbuf _bt_doinsert btinsert heap_insert"},
         "hot_btree_page"},
        {{"BufferContent", "visibilitymap_clear heap_update", .fork = 2}, ""},
        {{"BufferContent", .frames = "gistdoinsert gistinsert ? ? heap_insert"}, ""},
        {{"WALWrite", .frames = "XLogFlush ? CommitTransactionCommand"}, "wal_write"},
        {{"WALWrite", .frames = "XLogFlush FlushBuffer ? ReadBufferExtended"}, ""},
        {{"WALWrite", .frames = "? ? XLogInsertRecord"}, "wal_insert"},
        {{"ProcArray", .frames = "?"}, ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct profile *profile = server("15.1", 10);
        add(profile, cases[i].waits, 5000);
        assert_finds(profile, cases[i].rule);
    }
}

TEST(a_finding_needs_its_share_of_waiting_and_of_activity_and_a_second)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int i = 0; i < 500; i++) {
        uint64_t own_ms = g_rand_int_range(random, 1, 4000),
                 active_s = g_rand_int_range(random, 0, 80),
                 other_ms = g_rand_int_range(random, 1, 16000);
        struct profile *profile = server("15.1", active_s);
        add(profile, planning, own_ms);
        add(profile, (struct waits){"Other", .frames = "?"}, other_ms);
        bool matters =
            own_ms >= 1000 && own_ms * 4 >= other_ms && active_s && own_ms >= active_s * 50;
        assert_finds(profile, matters ? "fast_path_overflow" : "");
    }
}

TEST(one_brief_pile_up_is_not_a_pattern_but_a_long_one_is)
{
    struct waits pile_up = {"ProcArray", "GetSnapshotData", .count = 64};
    struct profile *brief = server("13.1", 10), *stuck = server("13.1", 200);
    add(brief, pile_up, pile_up.count * 40);
    assert_finds(brief, "");
    add(stuck, pile_up, pile_up.count * 2000);
    assert_finds(stuck, "proc_array");
}

TEST(waits_all_over_a_table_are_not_a_hot_page)
{
    struct profile *profile = server("15.1", 10);
    for (uint64_t block = 0; block < 50; block++)
        add(profile, (struct waits){"BufferContent", "heap_update", .block = block}, 100);
    assert_finds(profile, "");
}

TEST(only_the_three_heaviest_are_given)
{
    struct profile *profile = server("15.1", 10);
    add(profile, planning, 2000);
    add(profile, (struct waits){"SubtransSLRU", .frames = "SubTransGetParent"}, 2100);
    add(profile, (struct waits){"ProcArray", .frames = "GetSnapshotData"}, 2300);
    add(profile, (struct waits){"MultiXactGen", .frames = "GetMultiXactIdMembers"}, 2200);
    assert_finds(profile, "proc_array multixacts subtransactions");
}

TEST(the_remedy_is_for_the_servers_version)
{
    static const char *const versions[] = {"13.23", "17.2 (Debian 17.2-1)", "18beta1", "19devel"};
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++) {
        g_autoptr(Profile) profile = server(versions[i], 10);
        add(profile, planning, 5000);
        g_autoptr(GPtrArray) findings = findings_of(profile);
        const struct finding *finding = findings->pdata[0];
        assert_int_equal(strstr(finding->remedy, "max_locks_per_transaction") != NULL, i >= 2);
    }
}

TEST(every_risky_action_comes_with_its_caution)
{
    static const struct {
        const char *action, *caution; /* regular expressions */
    } risks[] = {
        {"max_locks_per_transaction", "every standby first"},
        {"restart", "restart ends every session"},
        {"drop", "idx_scan on every standby.*unique.*DROP INDEX CONCURRENTLY"},
        {"BRIN|lead with", "gives up the uniqueness"},
        {"BRIN|replace it|index the queries", "CREATE INDEX CONCURRENTLY"},
        {"with a B-tree", "rejects rows"},
        {"ALTER (INDEX|SEQUENCE)", "open transaction.*blocks.*lock_timeout"},
        {"CACHE [0-9]", "values are lost"},
        {"rewrite|bloat|unlogged", "blocks its reads and writes"},
        {"unlogged", "crash empties.*standbys"},
        {"partition by|partition,|merge small", "must include the partition key"},
        {"synchronous_commit", "lose commits.*standby"},
        {"put pg_wal", "server is stopped"},
        {"max_wal_size", "disk space.*crash recovery"},
        {"shared_buffers", "may not start"},
        {"(End|finish) [a-z ]*transaction", "rolls back.*prepared"},
        {"VACUUM", "TRUNCATE false"},
        {"FOR SHARE", "can change"},
        {"savepoint", "aborts the whole"},
        {"pool ", "breaks SET"},
        {"in batches|more work in each", "holds its locks longer"},
        {"REPEATABLE READ", "no serial order"},
        {"Listen in one", "are lost"},
        {"statements.track", "missing from"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(risks); i++) {
        unsigned uses = 0;
        for (const struct rule *rule = rules; rule->name; rule++) {
            assert_non_null(rule->caution);
            for (int version = OLDEST_MAJOR; version <= NEWEST_MAJOR + 1; version++) {
                g_autofree char *remedy = finding_remedy(rule, version);
                g_autofree char *caution = finding_caution(rule, version);
                if (!g_regex_match_simple(risks[i].action, remedy, G_REGEX_CASELESS, 0))
                    continue;
                uses++;
                if (!g_regex_match_simple(risks[i].caution, caution, 0, 0))
                    fail_msg("%s on %d lacks \"%s\"", rule->name, version, risks[i].caution);
            }
        }
        assert_int_not_equal(uses, 0);
    }
}

TEST(text_and_json_have_the_caution)
{
    g_autoptr(Profile) profile = server("18.1", 10);
    add(profile, planning, 5000);
    json_t *findings = findings_json(profile);
    const char *caution =
        json_string_value(json_object_get(json_array_get(findings, 0), "caution"));
    assert_non_null(strstr(caution, "every standby first"));
    json_decref(findings);

    g_autofree char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    text_write_findings(&REPORT_LAYOUT(out), profile);
    fclose(out);
    assert_non_null(strstr(text, "\n  Caution   Before dropping"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stack_and_the_object_decide_not_the_lock),
        cmocka_unit_test(a_finding_needs_its_share_of_waiting_and_of_activity_and_a_second),
        cmocka_unit_test(one_brief_pile_up_is_not_a_pattern_but_a_long_one_is),
        cmocka_unit_test(waits_all_over_a_table_are_not_a_hot_page),
        cmocka_unit_test(only_the_three_heaviest_are_given),
        cmocka_unit_test(the_remedy_is_for_the_servers_version),
        cmocka_unit_test(every_risky_action_comes_with_its_caution),
        cmocka_unit_test(text_and_json_have_the_caution),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
