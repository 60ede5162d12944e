#include "common/lock_name.h"

#include "common/text.h"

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
