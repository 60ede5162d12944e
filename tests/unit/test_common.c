#include <string.h>

#include "common/text.h"
#include "common/units.h"
#include "tests/unit/unit.h"

#define SEED 3

typedef bool parser(const char *text, uint64_t *value, GError **error);

static uint64_t parsed(parser *parse, const char *text)
{
    uint64_t value;
    assert_true(parse(text, &value, NULL));
    return value;
}

static void assert_all_refused(parser *parse, const char *texts)
{
    g_auto(GStrv) each = g_strsplit(texts, "|", -1);
    for (char **text = each; *text; text++) {
        uint64_t value;
        g_autoptr(GError) error = NULL;
        assert_false(parse(*text, &value, &error));
        assert_non_null(strstr(error->message, *text));
    }
}

TEST(durations_are_read_as_people_type_them)
{
    assert_int_equal(parsed(duration_parse, "30"), 30 * NS_PER_S);
    assert_int_equal(parsed(duration_parse, " 1.5 min "), 90 * NS_PER_S);
    assert_int_equal(parsed(duration_parse, "1h30m"), 5400 * NS_PER_S);
    assert_int_equal(parsed(duration_parse, "250MS"), 250 * NS_PER_MS);
    assert_all_refused(duration_parse, "|soon|-1s|1..2s|1h30|5 parsecs|nan|1e3s|400d");
}

TEST(sizes_are_read_as_people_type_them)
{
    assert_int_equal(parsed(size_parse, "100"), 100);
    assert_int_equal(parsed(size_parse, "64k"), 64 << 10);
    assert_int_equal(parsed(size_parse, "1.5 GiB"), 1536 << 20);
    assert_all_refused(size_parse, "|big|-1MB|1XB|2000TB");
}

TEST(a_formatted_duration_reads_back_to_three_digits)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int i = 0; i < 5000; i++) {
        uint64_t ns = (uint64_t)g_rand_int(random) << 16 >> g_rand_int_range(random, 0, 48);
        assert_in_range(parsed(duration_parse, duration_format(ns).text), ns - ns / 199,
                        ns + ns / 199);
    }
    assert_string_equal(duration_format(999600).text, "1.00 ms");
}

TEST(any_bytes_become_printable)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int i = 0; i < 5000; i++) {
        char bytes[16] = {0};
        for (size_t at = 0; at + 1 < sizeof bytes; at++)
            bytes[at] = (char)g_rand_int_range(random, 1, 256);
        g_autofree char *text = text_printable(bytes);
        assert_true(g_utf8_validate(text, -1, NULL));
        for (const char *at = text; *at; at = g_utf8_next_char(at))
            assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
    }
    g_autofree char *kept = text_printable("größe\tof\033[2J");
    assert_string_equal(kept, "größe of?[2J");
}

TEST(names_match_apart_from_case_and_separators)
{
    assert_true(text_same_name(" TTAS_hint\n", "ttas-hint"));
    assert_false(text_same_name("ttas", "ttas-hint"));
    assert_false(text_same_name("tas", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_as_people_type_them),
        cmocka_unit_test(sizes_are_read_as_people_type_them),
        cmocka_unit_test(a_formatted_duration_reads_back_to_three_digits),
        cmocka_unit_test(any_bytes_become_printable),
        cmocka_unit_test(names_match_apart_from_case_and_separators),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
