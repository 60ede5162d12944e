/* What waits can be grouped by. A new key is one row of the table in keys.c. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "analyzer/model/context.h"

enum value_type {
    VALUE_NAME,
    VALUE_QUERY, /* a name that may be long */
    VALUE_NUMBER,
    VALUE_BLOCK, /* the number, plus one */
    VALUE_ADDRESS,
    VALUE_INSTANCE,
    VALUE_STACK
};

/* Whatever the type, values are equal if their bits are, and unknown if those are zero. */
union value {
    uint64_t bits;
    const char *name;
    int64_t number;
    struct instance instance;
    const struct call_stack *stack;
};

struct key {
    const char *name;
    union value (*of)(const struct context *context);
    enum value_type type;
    bool splits_waits; /* it is about the holder, so one wait may have several values in turn */
    bool is_site;      /* its value is taken from a stack */
    bool is_user_name; /* users chose the value, so in --where "order_s" is not "orders" */
};

#define GROUPING_CAPACITY 32

struct grouping {
    size_t count;
    const struct key *keys[GROUPING_CAPACITY];
};

/* Appends the keys of a list such as "lock, Backend-Type" that the grouping lacks. */
bool grouping_add(struct grouping *grouping, const char *list, GError **error);

/* For a list that is known to be right. */
struct grouping grouping_of(const char *list);

bool grouping_has(const struct grouping *grouping, const char *key_name);
bool grouping_splits_waits(const struct grouping *grouping);

/* Which of a context's stacks and queries the grouping's keys read. */
struct transient_needs {
    bool stack, query, holder_stack, holder_query;
};
struct transient_needs grouping_needs(const struct grouping *grouping);

/* "lock, kind, ...", for help and hints. */
char *key_names(void);

bool key_is_numeric(const struct key *key);

/* A key's value on one line; UNKNOWN_NAME if it has none. */
char *key_text(const struct key *key, const struct context *context);

/* The same order as strcmp gives the two key_texts, but faster. */
int key_compare(const struct key *key, const struct context *left, const struct context *right);

/* The values of the keys, with commas between them. A stack is shown as its site. */
char *grouping_label(const struct grouping *grouping, const struct context *context);
