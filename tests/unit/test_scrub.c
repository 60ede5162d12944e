#include <glib.h>
#include <string.h>

#include "preload/scrub.h"
#include "tests/unit/unit.h"

#define SECRET "77hush77"

static void check(const char *statement, const char *expected)
{
    char out[200];
    size_t length = scrub_statement(statement, out, sizeof out);
    assert_string_equal(out, expected);
    assert_int_equal(length, strlen(expected));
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
    check("SELECT 1date'\\', ' hush '", "SELECT ??...");
    check("SELECT $a$ cut $b$", "SELECT ?...");
    check("SELECT 'C:\\', ' or hush '", "SELECT ?...");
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
        assert_in_range(scrub_statement(exact, out, size), 0, size - 1);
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
        cmocka_unit_test(no_secret_survives_any_statement_cut_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
