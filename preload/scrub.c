/*
 * This follows PostgreSQL's lexer only as far as telling what may be shown: words, quoted names,
 * parameters and punctuation. Whatever it is unsure of, it leaves out. The text is in the server's
 * encoding, where a byte below 128 always means itself.
 */
#include "preload/scrub.h"

#include <stdbool.h>
#include <string.h>

#include "common/same_name.h"

#define ELLIPSIS "..."
#define MORE ", " ELLIPSIS
#define NESTING_LIMIT 32

struct scrubber {
    char *start, *out, *end;
    bool wants_space, is_cut;
    bool follows_value;     /* so a minus sign subtracts, and is not part of a number */
    bool follows_is;        /* so TRUE and FALSE are operators */
    bool may_name_password; /* ALTER or CREATE */
    bool is_set_command;    /* whose values need no quotes */
    bool hides_words, hides_next_word;
    unsigned words; /* of this statement */
    unsigned depth;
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

static bool is_word(const char *word, size_t length, const char *lower_case)
{
    size_t same = 0;
    while (same < length && ascii_lower(word[same]) == lower_case[same])
        same++;
    return same == length && !lower_case[same];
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
    scrubber->hides_next_word = false;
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

static void note_word(struct scrubber *scrubber, const char *word, size_t length)
{
    if (scrubber->words++ == 0)
        scrubber->may_name_password =
            is_word(word, length, "alter") || is_word(word, length, "create");
    scrubber->is_set_command |=
        (scrubber->words == 1 || scrubber->may_name_password) && is_word(word, length, "set");
    scrubber->hides_next_word = scrubber->may_name_password && is_word(word, length, "password");
    scrubber->hides_words = scrubber->is_set_command && is_word(word, length, "to");
    scrubber->follows_is =
        is_word(word, length, "is") || (scrubber->follows_is && is_word(word, length, "not"));
}

static const char *take_word(struct scrubber *scrubber, const char *at)
{
    const char *after = at + 1;
    if (*at == '"') {
        after = strchr(after, '"');
        if (!after++)
            return NULL;
    } else {
        while (starts_word(*after) || is_digit(*after) || *after == '$')
            after++;
    }
    size_t length = after - at;
    if (*after == '\'' && length == 1 && strchr("ebxn", ascii_lower(*at))) {
        put_literal(scrubber);
        return skip_string(after, ascii_lower(*at) == 'e');
    }
    bool is_truth = is_word(at, length, "true") || is_word(at, length, "false");
    if (scrubber->hides_words || scrubber->hides_next_word || (is_truth && !scrubber->follows_is)) {
        put_literal(scrubber);
    } else {
        put(scrubber, at, length);
        note_word(scrubber, at, length);
    }
    return after;
}

static void take_punctuation(struct scrubber *scrubber, const char *at)
{
    put(scrubber, at, 1);
    if (*at == '(' && scrubber->depth++ < NESTING_LIMIT)
        scrubber->opened[scrubber->depth - 1] = scrubber->out - 1;
    if (*at == ')' && scrubber->depth > 0 && --scrubber->depth < NESTING_LIMIT &&
        !scrubber->is_cut && scrubber->opened[scrubber->depth] < scrubber->out)
        fold_repeat(scrubber, scrubber->opened[scrubber->depth]);
    scrubber->hides_words |= *at == '=' && scrubber->is_set_command;
    if (*at == ';') {
        scrubber->words = 0;
        scrubber->is_set_command = scrubber->hides_words = scrubber->hides_next_word = false;
    }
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
        scrubber->wants_space = true;
        return after;
    }

    const char *digits = at + (*at == '-' && !scrubber->follows_value);
    scrubber->follows_value = true;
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
    if (starts_word(*at) || *at == '"')
        return take_word(scrubber, at);
    scrubber->follows_value = *at == ')' || *at == ']';
    take_punctuation(scrubber, at);
    return at + 1;
}

size_t scrub_statement(const char *text, char *out, size_t size)
{
    struct scrubber scrubber = {.start = out, .out = out, .end = out + size - sizeof ELLIPSIS};
    while (text && *text && !scrubber.is_cut)
        text = take_token(&scrubber, text);
    if (!text || scrubber.is_cut)
        scrubber.out = stpcpy(scrubber.out, ELLIPSIS);
    else if (scrubber.out > out && scrubber.out[-1] == ';')
        scrubber.out--;
    *scrubber.out = '\0';
    return scrubber.out - out;
}
