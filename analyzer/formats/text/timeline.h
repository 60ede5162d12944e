#pragma once

#include <stdio.h>

#include "analyzer/model/profile.h"

/* A line for each stretch of the recording, with its heaviest row and its marks. */
void text_write_timeline(FILE *out, const struct profile *with_timeline);
