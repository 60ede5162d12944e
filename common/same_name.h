/* Needs no library, so that the server and the tool read a name in the same way. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline int ascii_lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Whether two names are the same, apart from letter case, spaces, '-' and '_'. */
static inline bool text_same_name(const char *left, const char *right)
{
    static const char ignored[] = " \t\r\n-_";
    for (;; left++, right++) {
        left += strspn(left, ignored);
        right += strspn(right, ignored);
        if (ascii_lower(*left) != ascii_lower(*right))
            return false;
        if (!*left)
            return true;
    }
}
