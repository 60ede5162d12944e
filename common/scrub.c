/*
 * This follows PostgreSQL's lexer only as far as telling what may be shown: words, quoted names,
 * parameters and punctuation. Whatever it is unsure of, it leaves out. The text is in the server's
 * encoding, where a byte below 128 always means itself.
 *
 * A quoting mistake turns values into words, so the lexer alone is not enough. The less the server
 * has checked of a statement, the more signs of such a mistake count. A statement with any of them
 * is cut back to its opening words.
 */
#include "common/scrub.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/same_name.h"
#include "common/scrub_keywords.h"

#define ELLIPSIS "..."
#define MORE ", " ELLIPSIS
#define NESTING_LIMIT 32

/* What is known of one statement of the text. */
struct command {
    unsigned words;
    bool may_name_password; /* ALTER or CREATE */
    bool is_set_command;    /* whose values need no quotes */
    bool hides_words, hides_next_word;
    bool has_expressions; /* it is past the table and its list of columns */
    bool is_in_values;
    bool is_dml, may_get_into; /* SELECT INTO is a utility statement */
    bool follows_writing_command;
    bool expects_name; /* as in t.from, AS from and IS DISTINCT FROM, which start no clause */
    bool has_hidden_text;
};

struct scrubber {
    char *start, *out, *end;
    enum checked checked;
    bool wants_space, is_cut;
    bool may_be_mistyped;
    bool utility_has_hidden_text;
    bool follows_value;    /* so a minus sign subtracts, and is not part of a number */
    bool follows_is;       /* so TRUE and FALSE are operators */
    bool follows_string;   /* so a word that is no keyword may be the rest of that string */
    bool follows_operator; /* so a quoted name may be meant as a string */
    struct command command;
    unsigned depth;
    uint32_t lists; /* a bit for each open parenthesis that holds values, and no subquery */
    char *opened[NESTING_LIMIT];
};

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool starts_word(char letter)
{
    int lower = ascii_lower(letter);
    return (lower >= 'a' && lower <= 'z') || letter == '_' || letter & 0x80;
}

static const char *skip_word(const char *at)
{
    while (starts_word(*at) || is_digit(*at) || *at == '$')
        at++;
    return at;
}

static int compare_keyword(const void *word, const void *keyword)
{
    const char *other = ((const struct keyword *)keyword)->word;
    return *(const char *)word - *other ?: strcmp(word, other);
}

/* 0 for a name. */
static unsigned traits_of(const char *word, const char *after)
{
    char lower[KEYWORD_BYTES] = "";
    if (*word == '"' || after - word >= KEYWORD_BYTES)
        return 0;
    for (char *to = lower; word < after;)
        *to++ = (char)ascii_lower(*word++);
    const struct keyword *keyword = bsearch(lower, keywords, sizeof keywords / sizeof *keywords,
                                            sizeof *keywords, compare_keyword);
    return keyword ? keyword->traits : 0;
}

/* What word processors and keyboards put for a quote. PostgreSQL takes these for letters. */
static bool has_curly_quote(const char *word, const char *after)
{
    static const char *const quotes[] = {"‘", "’", "‚", "“", "”",  "„",  "′",  "″", "«",
                                         "»", "‹", "›", "´", "＇", "＂", "「", "『"};
    for (const char *at = word; at < after; at++) {
        if (!(*at & 0x80))
            continue;
        /* In the WIN125x encodings. In UTF-8 these bytes only follow another one above 127. */
        if ((uint8_t)*at >= 0x91 && (uint8_t)*at <= 0x94 && (at == word || !(at[-1] & 0x80)))
            return true;
        for (size_t i = 0; i < sizeof quotes / sizeof *quotes; i++)
            if (*at == *quotes[i] && strncmp(at, quotes[i], strlen(quotes[i])) == 0)
                return true;
    }
    return false;
}

static void put(struct scrubber *scrubber, const char *text, size_t length)
{
    bool spaced = scrubber->wants_space && scrubber->out > scrubber->start;
    scrubber->is_cut |= spaced + length > (size_t)(scrubber->end - scrubber->out);
    if (scrubber->is_cut)
        return;
    if (spaced)
        *scrubber->out++ = ' ';
    scrubber->out = mempcpy(scrubber->out, text, length);
    scrubber->wants_space = false;
}

/* If the output has `item` or `item, ...` just before the comma ahead of `item`, folds the two. */
static void fold_repeat(struct scrubber *scrubber, char *item)
{
    size_t length = scrubber->out - item;
    char *comma = item - (item > scrubber->start && item[-1] == ' ');
    if (scrubber->is_cut || comma == scrubber->start || *--comma != ',')
        return;
    char *earlier_end = comma;
    if ((size_t)(comma - scrubber->start) >= strlen(MORE) &&
        memcmp(comma - strlen(MORE), MORE, strlen(MORE)) == 0)
        earlier_end -= strlen(MORE);
    if ((size_t)(earlier_end - scrubber->start) < length ||
        memcmp(earlier_end - length, item, length) != 0)
        return;
    scrubber->out = earlier_end;
    put(scrubber, MORE, strlen(MORE));
}

static void put_literal(struct scrubber *scrubber)
{
    put(scrubber, "?", 1);
    if (!scrubber->is_cut)
        fold_repeat(scrubber, scrubber->out - 1);
    scrubber->command.hides_next_word = false;
    scrubber->command.has_hidden_text = true;
}

/* Each of the skips returns what follows the token, or NULL if the rest cannot be trusted. */

static const char *skip_string(const char *at, bool has_escapes)
{
    for (at++; *at; at++) {
        if (*at == '\\' && (at[1] == '\\' || has_escapes) && at[1])
            at++;
        /* Whether this quote ends the string depends on settings, and on the string before. */
        else if (*at == '\\' && at[1] == '\'')
            return NULL;
        else if (*at == '\'' && *++at != '\'')
            return at;
    }
    return NULL;
}

static const char *skip_comment(const char *at)
{
    for (size_t depth = 0; *at;) {
        bool opens = at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';
        depth = depth + opens - closes;
        at += opens || closes ? 2 : 1;
        if (depth == 0)
            break;
    }
    return at;
}

static const char *skip_number(const char *at)
{
    bool is_hexadecimal = at[0] == '0' && ascii_lower(at[1]) == 'x';
    for (at++; is_digit(*at) || starts_word(*at) || *at == '.' ||
               ((*at == '-' || *at == '+') && ascii_lower(at[-1]) == 'e' && !is_hexadecimal &&
                is_digit(at[1]));
         at++)
        continue;
    /* Before 15, a number could run into a name, of which the dollar sign would be a part. */
    return *at == '$' ? NULL : at;
}

static const char *take_dollar(struct scrubber *scrubber, const char *at)
{
    const char *after = at + 1;
    bool is_parameter = is_digit(*after);
    while (is_digit(*after) || (!is_parameter && starts_word(*after)))
        after++;
    if (is_parameter) {
        put(scrubber, at, after - at);
        return after;
    }
    put_literal(scrubber);
    size_t tag_length = after + 1 - at;
    const char *close = *after == '$' ? memmem(after + 1, strlen(after + 1), at, tag_length) : NULL;
    return close ? close + tag_length : NULL;
}

static uint32_t innermost_bit(const struct scrubber *scrubber)
{
    return scrubber->depth > 0 && scrubber->depth <= NESTING_LIMIT ? 1U << (scrubber->depth - 1)
                                                                   : 0;
}

static void note_kind_of_command(struct scrubber *scrubber, unsigned traits)
{
    struct command *command = &scrubber->command;
    if (command->words++ == 0) {
        command->may_name_password = traits & STARTS_DDL;
        command->is_dml = command->may_get_into = traits & STARTS_DML;
        if (scrubber->checked == CHECKED_NOT_YET && traits & STARTS_REPLICATION)
            scrubber->checked = CHECKED_UNKNOWN;
    }
    if (!command->may_get_into)
        return;
    if (command->expects_name && !(traits & WORD_INTO))
        traits = 0;
    /* INSERT INTO within a WITH clause is no SELECT INTO, but (SELECT ... INTO ...) is. */
    if (traits & WORD_INTO && !command->follows_writing_command)
        command->is_dml = false;
    command->follows_writing_command = traits & WRITES;
    if (scrubber->depth == 0 && traits & (command->words == 1 ? WRITES : WORD_FROM))
        command->may_get_into = false;
    command->expects_name = traits & BEFORE_LABEL;
}

static void note_word(struct scrubber *scrubber, unsigned traits)
{
    struct command *command = &scrubber->command;
    note_kind_of_command(scrubber, traits);
    command->is_set_command |=
        (command->words == 1 || command->may_name_password) && traits & WORD_SET;
    command->hides_next_word = command->may_name_password && traits & WORD_PASSWORD;
    command->hides_words = command->is_set_command && traits & WORD_TO;
    scrubber->follows_is = traits & WORD_IS || (scrubber->follows_is && traits & WORD_NOT);
    if (scrubber->checked == CHECKED_NAMES)
        return;
    command->has_expressions |= !command->may_name_password && traits & BEFORE_EXPRESSIONS;
    if (scrubber->depth == 0)
        command->is_in_values = traits & WORD_VALUES;
    if (traits & BEFORE_COLUMNS)
        scrubber->lists &= ~innermost_bit(scrubber);
    scrubber->follows_operator = command->may_name_password
                                     ? traits & BEFORE_DDL_VALUE
                                     : command->has_expressions && traits & BEFORE_VALUE;
}

/* Whether a name that the server has not found yet stands where people write a string. */
static bool may_be_value(const struct scrubber *scrubber, const char *name, const char *after,
                         unsigned traits)
{
    const struct command *command = &scrubber->command;
    if (scrubber->checked == CHECKED_NAMES || scrubber->out == scrubber->start)
        return false;
    char before = scrubber->out[-1], next = after[strspn(after, " \t\r\n")];
    bool is_item = command->has_expressions && scrubber->lists & innermost_bit(scrubber) &&
                   strchr("([,", before) && strchr(",)]:|", next);
    if (*name != '"')
        return is_item && command->is_in_values && scrubber->depth == 1 && !(traits & IS_VALUE);
    return (is_item || (scrubber->follows_operator && next != '.' && next != '(')) &&
           !memmem(scrubber->start, scrubber->out - scrubber->start, name, after - name);
}

/* As the Brien of 'O'Brien' and the isn of 'it isn't' do. */
static bool may_be_part_of_string(const struct scrubber *scrubber, const char *word,
                                  const char *after, unsigned traits)
{
    if (scrubber->checked == CHECKED_NAMES || *word == '"')
        return false;
    /* With a space between, the word is an alias if the parser has accepted it. */
    bool is_parsed = scrubber->checked == CHECKED_SYNTAX;
    bool is_beside = *after == '\'' || (*after == '"' && !is_parsed) ||
                     (scrubber->follows_string && !(scrubber->wants_space && is_parsed));
    return has_curly_quote(word, after) || (is_beside && !(traits & BESIDE_STRING));
}

static const char *take_word(struct scrubber *scrubber, const char *at)
{
    const char *after = skip_word(at);
    while (*at == '"' && *after == '"') {
        after = strchr(after + 1, '"');
        if (!after++)
            return NULL;
    }
    size_t length = after - at;
    if (*after == '\'' && length == 1 && strchr("ebxn", ascii_lower(*at))) {
        scrubber->may_be_mistyped |= scrubber->follows_string && !scrubber->wants_space;
        put_literal(scrubber);
        scrubber->follows_string = true;
        return skip_string(after, ascii_lower(*at) == 'e');
    }
    unsigned traits = traits_of(at, after);
    scrubber->may_be_mistyped |= may_be_part_of_string(scrubber, at, after, traits);
    const struct command *command = &scrubber->command;
    bool is_value = command->hides_words || command->hides_next_word ||
                    (traits & IS_TRUTH && !scrubber->follows_is) ||
                    may_be_value(scrubber, at, after, traits);
    scrubber->follows_string = is_value && *at == '"';
    scrubber->follows_operator = false;
    if (is_value) {
        put_literal(scrubber);
    } else {
        put(scrubber, at, length);
        note_word(scrubber, traits);
    }
    return after;
}

static void end_command(struct scrubber *scrubber)
{
    const struct command *command = &scrubber->command;
    scrubber->utility_has_hidden_text |=
        command->words && !command->is_dml && command->has_hidden_text;
    scrubber->command = (struct command){0};
    /* The server looks up the names of each statement only when its turn comes. */
    if (scrubber->checked == CHECKED_NAMES)
        scrubber->checked = CHECKED_SYNTAX;
}

static void take_punctuation(struct scrubber *scrubber, const char *at)
{
    struct command *command = &scrubber->command;
    put(scrubber, at, 1);
    if (*at == '(' && scrubber->depth++ < NESTING_LIMIT) {
        scrubber->opened[scrubber->depth - 1] = scrubber->out - 1;
        scrubber->lists |= innermost_bit(scrubber);
    }
    if (*at == ')' && scrubber->depth > 0 && --scrubber->depth < NESTING_LIMIT &&
        !scrubber->is_cut && scrubber->opened[scrubber->depth] < scrubber->out)
        fold_repeat(scrubber, scrubber->opened[scrubber->depth]);
    command->expects_name = *at == '.';
    command->hides_words |= *at == '=' && command->is_set_command;
    scrubber->follows_operator = command->has_expressions && strchr("=<>~|[", *at);
    scrubber->may_be_mistyped |= *at == '`' && scrubber->checked != CHECKED_NAMES;
    /* A rule's actions are one statement, with semicolons in parentheses. */
    if (*at == ';' && scrubber->depth == 0)
        end_command(scrubber);
}

static const char *take_token(struct scrubber *scrubber, const char *at)
{
    const char *after = NULL;
    if (*at == ' ' || (*at >= '\t' && *at <= '\r'))
        after = at + 1;
    else if (at[0] == '-' && at[1] == '-')
        after = at + strcspn(at, "\r\n");
    else if (at[0] == '/' && at[1] == '*')
        after = skip_comment(at);
    if (after) {
        scrubber->command.has_hidden_text |= *at == '-' || *at == '/';
        scrubber->wants_space = true;
        return after;
    }

    const char *digits = at + (*at == '-' && !scrubber->follows_value);
    scrubber->follows_value = true;
    if (starts_word(*at) || *at == '"')
        return take_word(scrubber, at);
    scrubber->follows_string = *at == '\'';
    scrubber->follows_operator = false;
    if (is_digit(digits[*digits == '.'])) {
        put_literal(scrubber);
        return skip_number(digits);
    }
    if (*at == '\'') {
        put_literal(scrubber);
        return skip_string(at, false);
    }
    if (*at == '$')
        return take_dollar(scrubber, at);
    scrubber->follows_value = *at == ')' || *at == ']';
    take_punctuation(scrubber, at);
    return at + 1;
}

/*
 * Where the keywords and names that open a scrubbed statement end, or its first literal if that
 * comes next. To stop at the first literal alone would keep a value that lacks its opening quote.
 */
static char *end_of_opening(char *text)
{
    char *end = text;
    for (bool wants_name = false;;) {
        char *at = end + (*end == ' '), *after = (char *)skip_word(at);
        unsigned traits = traits_of(at, after);
        bool is_keyword = traits & OPENS;
        if (*at == '?')
            return at + 1;
        if (*at == '(' || *at == '*')
            after = at + 1;
        else if (wants_name && !is_keyword)
            after = at + strcspn(at, " (?,;=`");
        else if (!is_keyword)
            return end;
        if (after == at || has_curly_quote(at, after))
            return end;
        wants_name = traits & BEFORE_NAME;
        end = after;
    }
}

/* Whether the text is one statement, and enough of it has been read to show that it is DML. */
static bool is_surely_dml(const struct scrubber *scrubber, struct knowledge known)
{
    return known.is_one_statement && scrubber->command.is_dml && !scrubber->command.may_get_into;
}

struct scrubbed scrub_checked(const char *text, struct knowledge known, char *out, size_t size)
{
    struct scrubber scrubber = {
        .start = out, .out = out, .end = out + size - sizeof ELLIPSIS, .checked = known.checked};
    /* The output may be full long before a mistake or a utility statement shows. */
    while (text && *text && !scrubber.may_be_mistyped &&
           !(scrubber.is_cut && is_surely_dml(&scrubber, known)))
        text = take_token(&scrubber, text);
    *scrubber.out = '\0';

    bool is_read = text && !known.is_cut;
    bool is_dml = is_surely_dml(&scrubber, known);
    end_command(&scrubber);
    bool may_be_mistyped = scrubber.may_be_mistyped || scrubber.checked == CHECKED_NOT_YET ||
                           (scrubber.checked == CHECKED_UNKNOWN && (!is_read || scrubber.depth));
    if (may_be_mistyped) {
        char *end = end_of_opening(out);
        scrubber.is_cut |= (*end && strcmp(end, ";") != 0) || scrubber.may_be_mistyped;
        scrubber.out = end;
    }
    if (!text || scrubber.is_cut)
        scrubber.out = stpcpy(scrubber.out, ELLIPSIS);
    else if (scrubber.out > out && scrubber.out[-1] == ';')
        scrubber.out--;
    *scrubber.out = '\0';
    return (struct scrubbed){
        .length = scrubber.out - out,
        .id_is_safe = !may_be_mistyped && !scrubber.utility_has_hidden_text && (is_read || is_dml),
    };
}

size_t scrub_statement(const char *text, char *out, size_t size)
{
    return scrub_checked(text, (struct knowledge){.checked = CHECKED_UNKNOWN}, out, size).length;
}
