/* What a server's blind spots are called, for programs and for people. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

#include "common/blind_spots.h"

/* An array of names. */
json_t *blind_spots_json(uint64_t blind_spots);

/* Adds a sentence for each. */
void blind_spots_tell(uint64_t blind_spots, GPtrArray *sentences);
