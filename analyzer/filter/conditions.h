/* What --where asks of a wait: for each key, one of the values wanted and none of those refused. */
#pragma once

#include "analyzer/model/keys.h"

struct conditions;

/* Each text is KEY=VALUE or KEY!=VALUE. The list ends in NULL, and may be NULL. */
struct conditions *conditions_parse(char *const *texts, GError **error);
void conditions_free(struct conditions *conditions);

const struct grouping *conditions_keys(const struct conditions *conditions);

/* Tests either the keys that split waits or the others, and remembers the values that it meets. */
bool conditions_hold(struct conditions *conditions, const struct context *context, bool of_holder);

/* "lock=a or lock=b, pid!=7" */
char *conditions_text(const struct conditions *conditions);

/* Adds a sentence for each value that was never met, with those that were. */
void conditions_tell_misses(const struct conditions *conditions, GPtrArray *sentences);
