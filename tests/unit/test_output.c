#include <string.h>

#include "common/output/output.h"
#include "common/output/table.h"
#include "tests/unit/unit.h"

#define SEED 4
#define ROUNDS 500
#define ROWS 5

static char *random_text(GRand *random, int most_pieces)
{
    static const char *const pieces[] = {"a", "word", " ", CALLED_BY, "é", "表", "%s"};
    GString *text = g_string_new(NULL);
    for (int count = g_rand_int_range(random, 0, most_pieces); count; count--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    return g_string_free(text, FALSE);
}

static void assert_same_but_for_spaces(const char *left, const char *right)
{
    g_auto(GStrv) lefts = g_strsplit_set(left, " \n", -1),
                  rights = g_strsplit_set(right, " \n", -1);
    g_autofree char *one = g_strjoinv("", lefts), *other = g_strjoinv("", rights);
    assert_string_equal(one, other);
}

/* Returns the lines as one text. */
static char *assert_fits(const struct layout *screen)
{
    GString *all = g_string_new(NULL);
    for (guint i = 0; i < screen->lines->len; i++) {
        const char *line = g_array_index(screen->lines, struct line, i).text;
        assert_true(g_utf8_validate(line, -1, NULL) && text_width(line) <= screen->width);
        g_string_append(all, line);
    }
    return g_string_free(all, FALSE);
}

TEST(a_wrapped_text_fits_a_screen_and_loses_nothing)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *text = random_text(random, 60);
        g_auto(ScreenLayout) screen = layout_for_screen(g_rand_int_range(random, 14, 54), 4);
        layout_field(&screen, 0, "", "%s", text);
        g_autofree char *shown = assert_fits(&screen);
        assert_same_but_for_spaces(shown, text);
    }
}

TEST(printed_text_keeps_long_words_whole_and_stacks_break_before_an_arrow)
{
    g_autofree char *text = NULL;
    size_t size;
    struct layout layout = {open_memstream(&text, &size), .width = 20, .label_width = 3};
    layout_field(&layout, 0, "A", "see /a/path/that/is/too/long for more");
    layout_field(&layout, 0, "B", "%s", "");
    layout_field(&layout, 0, "C", "first <- second <- a_very_long_function");
    fclose(layout.out);
    assert_string_equal(text, "A  see\n   /a/path/that/is/too/long\n   for more\n"
                              "C  first <- second\n    <- a_very_long_function\n");
}

/* Returns every cell, as one text. The same seed gives the same cells. */
static char *write_table(struct layout *layout, guint32 seed, bool streams)
{
    static const struct column columns[] = {
        {"A", false, 0, 0}, {"B", false, 0, 1}, {"N", true, 0, 0}};
    struct table table = {.layout = layout, .wraps_rows = true};
    table_add_columns(&table, columns, G_N_ELEMENTS(columns));
    GString *all = g_string_new(NULL);
    for (int pass = streams ? 0 : 1; pass < 2; pass++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_string_assign(all, "ABN");
        for (int row = 0; row < ROWS; row++) {
            g_autofree char *a = random_text(random, 40), *b = random_text(random, 40);
            table_add(&table, a);
            table_add(&table, b);
            table_add(&table, "42");
            g_string_append_printf(all, "%s%s42", a, b);
            if (streams)
                (pass ? table_write : table_measure)(&table);
        }
    }
    table_write(&table);
    return g_string_free(all, FALSE);
}

TEST(a_printed_table_loses_nothing_and_is_the_same_when_streamed)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *whole = NULL, *streamed = NULL;
        for (int streams = 0; streams < 2; streams++) {
            size_t size;
            struct layout layout = {open_memstream(streams ? &streamed : &whole, &size),
                                    .width = 100};
            g_autofree char *cells = write_table(&layout, round, streams);
            fclose(layout.out);
            assert_same_but_for_spaces(streams ? streamed : whole, cells);
        }
        assert_string_equal(streamed, whole);
    }
}

TEST(a_table_fits_a_screen_with_one_line_for_each_row)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_auto(ScreenLayout) screen = layout_for_screen(22 + round % 80, 0);
        g_free(write_table(&screen, round, false));
        g_free(assert_fits(&screen));
        assert_int_equal(screen.lines->len, 1 + ROWS);
    }
}

TEST(a_format_is_chosen_by_its_name_or_else_by_the_file)
{
    static const struct format_name formats[] = {
        {"text", ".txt"}, {"json", NULL}, {"perfetto", ".perfetto.json"}, {0}};
    static const struct {
        const char *name, *path;
        int chosen;
    } cases[] = {
        {NULL, NULL, 0},        {" JSON", "a.txt", 1},        {"txt", "a.json", 0},
        {NULL, "a.JSON", 1},    {NULL, "a.Perfetto.json", 2}, {NULL, "dir.json/a", 0},
        {NULL, "dir/.json", 0}, {NULL, "a.png", -1},          {"", NULL, -1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(output_choose_format(formats, cases[i].name, cases[i].path, NULL),
                         cases[i].chosen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrapped_text_fits_a_screen_and_loses_nothing),
        cmocka_unit_test(printed_text_keeps_long_words_whole_and_stacks_break_before_an_arrow),
        cmocka_unit_test(a_printed_table_loses_nothing_and_is_the_same_when_streamed),
        cmocka_unit_test(a_table_fits_a_screen_with_one_line_for_each_row),
        cmocka_unit_test(a_format_is_chosen_by_its_name_or_else_by_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
