#include "common/text.h"

#include <string.h>

char *text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *printable = g_string_sized_new(strlen(valid));
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (g_unichar_isspace(letter))
            letter = ' ';
        else if (g_unichar_iscntrl(letter) || g_unichar_type(letter) == G_UNICODE_FORMAT)
            letter = '?';
        g_string_append_unichar(printable, letter);
    }
    return g_string_free(printable, FALSE);
}

bool lock_name_matches(const char *name, const char *typed)
{
    const char *colon = strchr(typed, ':');
    g_autofree char *kind = colon ? g_strndup(typed, colon - typed) : NULL;
    if (kind && (text_same_name(kind, "LWLock") || text_same_name(kind, "spinlock")))
        typed = colon + 1;
    if (text_same_name(name, typed))
        return true;

    const char *place = strstr(name, " (");
    if (!place) {
        g_autofree char *as_in_source = g_strconcat(name, "Lock", NULL);
        return text_same_name(as_in_source, typed);
    }
    g_autofree char *function = g_strndup(name, place - name);
    g_autofree char *file_and_line = g_strndup(place + 2, strcspn(place + 2, ")"));
    return text_same_name(function, typed) || text_same_name(file_and_line, typed);
}
