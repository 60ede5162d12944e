/* What --where asks of a wait: for each key, one of the values wanted and none of those refused. */
#pragma once

#include "analyzer/model/keys.h"

struct conditions;

/* Each text is KEY=VALUE or KEY!=VALUE. The list ends in NULL, and may be NULL. */
struct conditions *conditions_parse(char *const *texts, GError **error);
void conditions_free(struct conditions *conditions);

const struct grouping *conditions_keys(const struct conditions *conditions);

/* Tests either the conditions on the holder or all the others, and remembers the values seen. */
bool conditions_pass(struct conditions *conditions, const struct context *context, bool of_holder);

/* "lock=a or lock=b, pid!=7" */
char *conditions_text(const struct conditions *conditions);

/* Adds a sentence for each condition that matched no wait, with the values that were seen. */
void conditions_note_unmatched(const struct conditions *conditions, GPtrArray *sentences);
