/*
 * Statements into the scrubber. Nothing that PostgreSQL would read as a literal may come out, nor
 * any value of a statement that it has rejected.
 */
#include "common/scrub.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

/* As PostgreSQL's lexer has them. A string goes on after white space that has a line's end. */
#define LETTER "A-Za-z_\\x80-\\xff"
#define GOES_ON "'(?:[ \\t\\f]|--[^\\n\\r]*+)*+[\\n\\r](?:\\s|--[^\\n\\r]*+)*+'"
#define ESCAPED_STRING "'(?:[^'\\\\]|\\\\.?|''|" GOES_ON ")*+'?"
#define PLAIN_STRING "'[^']*+'?"
#define DOLLAR_STRING "(?<tag>\\$(?:[" LETTER "][0-9" LETTER "]*+)?\\$).*?(?:\\k<tag>|\\z)"
#define COMMENT "--[^\\n\\r]*+|(?<block>/\\*(?:(?&block)|(?!\\*/).)*+(?:\\*/)?)"
#define NUMBER "(?:\\d++(?:\\.(?!\\.)\\d*+)?|\\.\\d++)(?:[eE][-+]?\\d++)?"
#define NAME "[" LETTER "][$0-9" LETTER "]*+|\"[^\"]*+\"?|\\$\\d++"
#define TOKEN(string)                                                                              \
    "[eE]" ESCAPED_STRING "|[bBxX]" PLAIN_STRING "|" string "|" DOLLAR_STRING "|" COMMENT          \
    "|" NUMBER "|(?<shown>" NAME "|.)"

/* With standard_conforming_strings on, and off. */
static const char *const lexers[] = {TOKEN(PLAIN_STRING), TOKEN(ESCAPED_STRING)};

/* Takes those that it could have shown off the counts of what the scrubber has shown. */
static void discount_shown(const GRegex *lexer, const char *text, int counts[UINT8_MAX + 1])
{
    g_autoptr(GMatchInfo) token = NULL;
    for (g_regex_match(lexer, text, 0, &token); g_match_info_matches(token);
         g_match_info_next(token, NULL)) {
        int start, end;
        if (g_match_info_fetch_named_pos(token, "shown", &start, &end))
            for (int at = start; at < end; at++)
                counts[(uint8_t)text[at]]--;
    }
}

static char *take_statement(void)
{
    static const char *const pieces[] = {"'",         "'",
                                         "\\",        "\"",
                                         "$",         "$$",
                                         "$t$",       "/*",
                                         "*/",        "--",
                                         "\n",        " ",
                                         " ",         "e",
                                         "x",         "U&",
                                         "7",         "1",
                                         ".",         "-",
                                         "(",         ")",
                                         ",",         "(7),",
                                         "=",         ";",
                                         "hush",      "SET ",
                                         "to ",       "ALTER ",
                                         "password ", "is ",
                                         "true",      "`",
                                         "‘",         "’",
                                         "SELECT ",   "INSERT INTO t VALUES (",
                                         " into ",    " from "};
    GString *text = g_string_new(NULL);
    for (size_t left = take_byte(); left > 0 && input_left(); left--) {
        uint8_t choice = take_byte();
        if (choice < UINT8_MAX / 8 * 7)
            g_string_append(text, pieces[choice % G_N_ELEMENTS(pieces)]);
        else
            g_string_append_c(text, (char)take_byte());
    }
    /* With no room after it, so that reading too far is seen. */
    g_autofree char *roomy = g_string_free(text, FALSE);
    return g_strdup(roomy);
}

/* However it is quoted, no part of a value may show, or be covered by an id that does. */
static void check_as_value(const char *value, struct knowledge known, char *out, size_t size)
{
    g_autofree char *rejected = g_strconcat("UPDATE t SET a = ", value, NULL);
    g_autofree char *utility = g_strconcat("ALTER ROLE r PASSWORD '", value, NULL);
    g_assert(!scrub_checked(utility, known, out, size).id_is_safe);
    known.checked = CHECKED_NOT_YET;
    size_t length = scrub_checked(rejected, known, out, size).length;
    g_assert(g_str_has_suffix(out, "...") && strncmp(out, "UPDATE t SET", length - 3) == 0);
}

void fuzz_one(void)
{
    uint8_t flags = take_byte();
    struct knowledge known = {flags % (CHECKED_NAMES + 1), flags & 4, flags & 8};
    size_t size = 8 + take_byte();
    g_autofree char *text = take_statement(), *out = g_malloc(size);
    check_as_value(text, known, out, size);
    size_t length = scrub_checked(text, known, out, size).length;
    g_assert(length == strlen(out));

    static GRegex *compiled[G_N_ELEMENTS(lexers)];
    for (size_t i = 0; i < G_N_ELEMENTS(lexers); i++) {
        if (!compiled[i])
            compiled[i] = g_regex_new(lexers[i], G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
        int counts[UINT8_MAX + 1] = {0};
        for (const char *at = out; *at; at++)
            counts[(uint8_t)*at]++;
        discount_shown(compiled[i], text, counts);
        for (int letter = 0; letter <= UINT8_MAX; letter++)
            if (counts[letter] > 0 && !strchr("?., ", letter))
                g_error("lexer %zu hides a '%c' of\n%s\nwhich became\n%s", i, letter, text, out);
    }
}
