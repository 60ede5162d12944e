/*
 * Keeps a profile's rows few, however many stacks, queries, objects and blocks its waits have.
 * In the rows with least time, those become OTHERS_NAME and the rows merge. Totals stay exact.
 */
#pragma once

#include "analyzer/model/profile.h"

/*
 * Does nothing unless the profile is bounded or a detail, and has too many rows. Otherwise it
 * returns true, and rows that were looked up are gone.
 */
bool profile_thin(struct profile *profile);
