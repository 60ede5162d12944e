#include <glib.h>
#include <string.h>

#include "common/scrub.h"
#include "common/scrub_keywords.h"
#include "tests/unit/unit.h"

#define SECRET "77hush77"

static void check_as(enum checked checked, const char *statement, const char *expected)
{
    char out[200];
    struct knowledge known = {.checked = checked};
    size_t length = scrub_checked(statement, known, out, sizeof out).length;
    assert_string_equal(out, expected);
    assert_int_equal(length, strlen(expected));
}

/* Whatever is known of it, once the parser's turn has come. */
static void check(const char *statement, const char *expected)
{
    for (enum checked checked = CHECKED_UNKNOWN; checked <= CHECKED_NAMES; checked++)
        check_as(checked, statement, expected);
}

static void literals_and_comments_go(G_GNUC_UNUSED void **state)
{
    check("SELECT a1, \"b 2\" FROM t WHERE c = 12.5e-3 AND d = 'it''s';",
          "SELECT a1, \"b 2\" FROM t WHERE c = ? AND d = ?");
    check("/* a /* b */ c */ SELECT\r\n\t1 -- d\n+ x$1 - $2", "SELECT ? + x$1 - $2");
    check("DO $body$ $$ x $body$ LANGUAGE sql", "DO ? LANGUAGE sql");
    check("SELECT E'a\\'b' || x'1f' || 0x1F::text", "SELECT ? || ? || ?::text");
    check("SELECT a IS NOT TRUE, b = false", "SELECT a IS NOT TRUE, b = ?");
    check("ALTER ROLE bob PASSWORD hush", "ALTER ROLE bob PASSWORD ?");
    check("SET app.key TO hush; SELECT password FROM t",
          "SET app.key TO ?; SELECT password FROM t");
    check("UPDATE t SET a = b", "UPDATE t SET a = b");
}

static void statements_that_differ_in_values_group(G_GNUC_UNUSED void **state)
{
    check("UPDATE t SET a = a + -5 WHERE b IN (1, 2,3)",
          "UPDATE t SET a = a + ? WHERE b IN (?, ...)");
    check("UPDATE t SET a = a + 7 WHERE b IN (-1, 'x')",
          "UPDATE t SET a = a + ? WHERE b IN (?, ...)");
    check("VALUES (1, f(2)), (3, f(4)), (5, f(6))", "VALUES (?, f(?)), ...");
    check("SELECT a-1", "SELECT a-?");
}

static void what_cannot_be_read_for_certain_is_left_out(G_GNUC_UNUSED void **state)
{
    check("SELECT 'cut sho", "SELECT ?...");
    check("SELECT 1a$$, $$hush$$", "SELECT ?...");
    check_as(CHECKED_NAMES, "SELECT 1date'\\', ' hush '", "SELECT ??...");
    check("SELECT $a$ cut $b$", "SELECT ?...");
    check("SELECT 'C:\\', ' or hush '", "SELECT ?...");
}

TEST(a_mistyped_statement_keeps_only_its_opening)
{
    static const char *const cases[][2] = {
        {"insert into t values ('O'Brien', 'hush')", "insert into t values (?..."},
        {"insert into t values ('O'Brien', 'hush', 'D'Arcy')", "insert into t values (?..."},
        {"insert into t values ('the Smiths' house', 'hush')", "insert into t values (?..."},
        {"insert into t values ('the Smiths', too', 'hush')", "insert into t values (?..."},
        {"insert into s.\"T\" (a) values (hush hush')", "insert into s.\"T\" (..."},
        {"insert into t values (`hush`)", "insert into t values (..."},
        {"alter role bob password 'it's hush'", "alter role bob password ?..."},
        {"alter role bob password ‘so hush’", "alter role bob password ?..."},
        {"select * from t where a = “hush”", "select * from t where..."},
        {"select * from t where a = \x91hush\x92", "select * from t where..."},
        {"hush'", "..."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        check_as(CHECKED_UNKNOWN, cases[i][0], cases[i][1]);
        char out[200];
        scrub_checked(cases[i][0], (struct knowledge){.checked = CHECKED_NOT_YET}, out, sizeof out);
        assert_null(strstr(out, "hush"));
    }
    check_as(CHECKED_SYNTAX, "select 'it's, hush, it's'", "select ?...");
    check_as(CHECKED_NOT_YET, "COMMIT;", "COMMIT");
    check_as(CHECKED_NOT_YET, "START_REPLICATION SLOT \"s\" 0/3000000 TIMELINE 1",
             "START_REPLICATION SLOT \"s\" ?/? TIMELINE ?");
}

TEST(a_name_in_the_place_of_a_value_is_hidden_until_the_server_has_found_it)
{
    const char *text = "UPDATE t SET a = \"B\", c = f(\"D\") WHERE e LIKE \"F\"";
    check_as(CHECKED_SYNTAX, text, "UPDATE t SET a = ?, c = f(?) WHERE e LIKE ?");
    check_as(CHECKED_NAMES, text, text);
    check_as(CHECKED_NAMES, "SELECT 1; SELECT a = \"hush\"", "SELECT ?; SELECT a = ?");
    check_as(CHECKED_SYNTAX, "INSERT INTO t (\"A\", b) VALUES (hush, NULL, \"hush\")",
             "INSERT INTO t (\"A\", b) VALUES (?, NULL, ?)");
    check_as(CHECKED_UNKNOWN, "create subscription s connection \"password=hush\" publication p",
             "create subscription s connection ?...");
}

TEST(usual_statements_read_the_same_at_every_stage)
{
    static const char *const statements[] = {
        "SELECT \"t\".\"a\", \"b\" FROM \"t\" JOIN u ON (\"t\".\"a\" = \"u\".\"a\") ORDER BY \"b\"",
        "UPDATE \"t\" SET \"n\" = \"n\" + $1 WHERE (\"id\" = $2 AND \"x\" IS NULL)",
        "INSERT INTO \"t\" (\"a\") VALUES (DEFAULT, now()) ON CONFLICT (b) DO NOTHING",
        "SELECT a FROM (SELECT \"a\", \"b\", \"c\" FROM t) s",
        "CREATE INDEX \"i\" ON \"t\" (\"a\", \"b\") WHERE \"a\" < \"c\"",
        "SELECT größe, 名前 FROM t",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        check(statements[i], statements[i]);
    check("SELECT 'a'AS b, date'2027-01-01' WHERE c = 'd' AND e",
          "SELECT ?AS b, date? WHERE c = ? AND e");
    check_as(CHECKED_SYNTAX, "SELECT 'a' b, c", "SELECT ? b, c");
}

static bool id_is_safe(const char *text, bool is_cut, bool is_one_statement)
{
    char out[16];
    struct knowledge known = {CHECKED_NAMES, is_cut, is_one_statement};
    return scrub_checked(text, known, out, sizeof out).id_is_safe;
}

TEST(an_id_is_safe_unless_a_utility_statement_has_hidden_text)
{
    static const char *const safe[] = {
        "/* a */ INSERT INTO t VALUES ('a')",
        "(SELECT 1) UNION SELECT 2",
        "WITH w AS (INSERT INTO t VALUES (1)) MERGE INTO t USING u ON a = 1",
        "BEGIN; UPDATE t SET a = 1; COMMIT; -- a",
        "VACUUM t",
        "CALL p($1)"};
    static const char *const unsafe[] = {
        "ALTER ROLE bob PASSWORD 'a'",
        "SET a.b TO c",
        "DO $$ a $$",
        "/* a */ COMMIT",
        "EXPLAIN SELECT 1",
        "SELECT 'a' INTO t",
        "(SELECT 'a' INTO t)",
        "SELECT 'a' AS from, u.update INTO t FROM u",
        "WITH w AS (SELECT 1 FROM u) SELECT a IS DISTINCT FROM b INTO t",
        "CREATE RULE r AS ON INSERT TO t DO (SELECT a; SELECT 'b')",
        "SELECT a, b, c, d, e, f, g; ALTER ROLE bob PASSWORD 'a'; SELECT 1"};
    for (size_t i = 0; i < G_N_ELEMENTS(safe); i++)
        assert_true(id_is_safe(safe[i], false, false));
    for (size_t i = 0; i < G_N_ELEMENTS(unsafe); i++)
        assert_false(id_is_safe(unsafe[i], false, false));

    assert_true(id_is_safe("INSERT INTO t VALUES ('cut", true, true));
    assert_true(id_is_safe("SELECT a FROM t WHERE b IN (1,", true, true));
    assert_false(id_is_safe("INSERT INTO t VALUES (1,", true, false));
    assert_false(id_is_safe("SELECT 1, 2,", true, true));
    assert_false(id_is_safe("CREATE TABLE t (a int,", true, true));
}

TEST(keywords_are_in_order)
{
    for (size_t i = 1; i < G_N_ELEMENTS(keywords); i++)
        assert_true(strcmp(keywords[i - 1].word, keywords[i].word) < 0);
}

#define PICK(random, list) (list)[g_rand_int_range(random, 0, G_N_ELEMENTS(list))]

static void append_value(GString *text, GRand *random, bool is_mistyped)
{
    static const char *const right[] = {"'hush'", "'hush, (hush)'", "'it''s hush'", "7"};
    static const char *const wrong[] = {"'O'Hush'",
                                        "'it's hush'",
                                        "'the hush' hush'",
                                        "'the hush', hush'",
                                        "'hush",
                                        "hush'",
                                        "hush hush'",
                                        "'hush\"",
                                        "\"hush'",
                                        "‘hush hush’",
                                        "'hush hush’",
                                        "“hush”",
                                        "`hush hush`",
                                        "\"hush hush\"",
                                        "''hush''",
                                        "'hush 'hush' hush'",
                                        "\"a \"hush\" hush\"",
                                        "'hush'; hush'",
                                        "'hush' -- hush'\n hush'"};
    g_string_append(text, is_mistyped ? PICK(random, wrong) : PICK(random, right));
}

TEST(no_value_survives_quoting_mistakes_around_it)
{
    static const char *const shapes[] = {
        "INSERT INTO t VALUES (%, %, %)",
        "INSERT INTO t (a, b) VALUES (%, %), (%, %)",
        "UPDATE t SET a = %, b = f(%) WHERE c LIKE %",
        "BEGIN; SELECT * FROM t WHERE a IN (%, %); DELETE FROM t WHERE b = %",
        "ALTER ROLE bob PASSWORD % VALID UNTIL 'hush'",
        "CREATE SUBSCRIPTION s CONNECTION % PUBLICATION p",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(20270104);
    for (int round = 0; round < 50000; round++) {
        /* Two mistakes can make a text that reads as sound, and then only the server can tell. */
        bool is_rejected = g_rand_boolean(random);
        int mistake = g_rand_int_range(random, 0, 4), value = 0;
        g_autoptr(GString) text = g_string_new(NULL);
        for (const char *at = PICK(random, shapes); *at; at++) {
            if (*at != '%')
                g_string_append_c(text, *at);
            else
                append_value(text, random,
                             is_rejected ? g_rand_boolean(random) : value++ == mistake);
        }
        struct knowledge known = {is_rejected ? CHECKED_NOT_YET : CHECKED_UNKNOWN,
                                  .is_cut = g_rand_boolean(random)};
        if (known.is_cut)
            g_string_truncate(text, g_rand_int_range(random, 0, (int)text->len));
        size_t size = g_rand_int_range(random, 8, 100);
        g_autofree char *out = g_malloc(size);
        assert_in_range(scrub_checked(text->str, known, out, size).length, 0, size - 1);
        if (strstr(out, "ush"))
            fail_msg("%s\nbecame\n%s", text->str, out);
    }
}

/* Any sequence of these is well formed, whatever standard_conforming_strings says. */
static const char *const pieces[] = {
    "'" SECRET "'",
    "'a''" SECRET "'",
    "E'\\'" SECRET "'",
    "e'\\\\' '" SECRET "'",
    "E'a'\n'\\'" SECRET "'",
    "'\\\\' '" SECRET "'",
    "U&'" SECRET "'",
    "N'" SECRET "'",
    "$$" SECRET "$$",
    "$t$'$$" SECRET "$t$",
    "$é1$" SECRET "$é1$",
    "/*" SECRET "*/",
    "/*/*'*/" SECRET "*/",
    "--'" SECRET "\n",
    "7777",
    "7.777e+77",
    ".7777",
    "1e'\\'" SECRET "'",
    "\"'\"",
    "\"a\"\"--\"",
    "name",
    "a$$",
    "$1",
    "(",
    ")",
    ",",
    "-",
    "=",
    ";",
    "SET",
    "é",
};

static void no_secret_survives_any_statement_cut_anywhere(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(20270102);
    for (int round = 0; round < 200000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int left = g_rand_int_range(random, 1, 12); left > 0; left--)
            g_string_append_printf(text, "%s ",
                                   pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        if (g_rand_boolean(random))
            g_string_truncate(text, g_rand_int_range(random, 0, (int)text->len));
        size_t size = g_rand_int_range(random, 8, 100);
        g_autofree char *out = g_malloc(size), *exact = g_strdup(text->str);
        struct knowledge known = {.checked = round % (CHECKED_NAMES + 1)};
        assert_in_range(scrub_checked(exact, known, out, size).length, 0, size - 1);
        if (strchr(out, '7') || strstr(out, "hush"))
            fail_msg("%s\nbecame\n%s", text->str, out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(literals_and_comments_go),
        cmocka_unit_test(statements_that_differ_in_values_group),
        cmocka_unit_test(what_cannot_be_read_for_certain_is_left_out),
        cmocka_unit_test(a_mistyped_statement_keeps_only_its_opening),
        cmocka_unit_test(a_name_in_the_place_of_a_value_is_hidden_until_the_server_has_found_it),
        cmocka_unit_test(usual_statements_read_the_same_at_every_stage),
        cmocka_unit_test(an_id_is_safe_unless_a_utility_statement_has_hidden_text),
        cmocka_unit_test(keywords_are_in_order),
        cmocka_unit_test(no_value_survives_quoting_mistakes_around_it),
        cmocka_unit_test(no_secret_survives_any_statement_cut_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
