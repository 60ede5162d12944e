#include "common/clock.h"

uint64_t clock_offset_ns;
