/*
 * Keeps a profile's rows few, however many stacks, queries, objects and blocks its waits have.
 * Light rows give those up for OTHERS_NAME and are merged, so every lock's totals stay exact.
 */
#pragma once

#include "analyzer/model/profile.h"

/*
 * Does nothing unless the profile is bounded or a detail, and has too many rows. Otherwise it
 * returns true, and rows that were looked up are gone.
 */
bool profile_thin(struct profile *profile);
