/* The known incidents that a profile shows, with their evidence and what to do about them. */
#pragma once

#include "analyzer/findings/rules.h"
#include "analyzer/model/profile.h"

#define MOST_FINDINGS 3

struct finding {
    const struct rule *rule;
    const char *subject;  /* the relation or extension; NULL if the rule has none */
    const char *database; /* where to run the query; NULL if unknown */
    uint64_t waits, wait_ns;
    const struct call_stack *stack; /* the heaviest; may be NULL */
    GPtrArray *evidence;            /* sentences */
    char *query, *remedy, *caution;
};

/* By falling time. There are none without the profile's details. */
GPtrArray *findings_of(const struct profile *profile);

/* Whether there is enough waiting for a finding, were it all of one pattern. */
bool findings_are_due(const struct profile *profile);

/* The rule's query for that major version, with the subject quoted. */
char *finding_query(const struct rule *rule, int version, const char *subject);

/* The rule's advice for that major version. */
char *finding_remedy(const struct rule *rule, int version);
char *finding_caution(const struct rule *rule, int version);
