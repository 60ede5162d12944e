/* finding_queries VERSION SUBJECT: writes each rule's confirming query to RULE.sql. */
#include <stdlib.h>

#include "analyzer/findings/findings.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    int version = (int)strtol(argv[1], NULL, 10);
    for (const struct rule *rule = rules; rule->name; rule++) {
        g_autofree char *file = g_strconcat(rule->name, ".sql", NULL);
        g_autofree char *query = finding_query(rule, version, argv[2]);
        if (!g_file_set_contents_full(file, query, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL))
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
