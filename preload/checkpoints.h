/* Noting when checkpoints run, for the timeline. */
#pragma once

#include "preload/hooks.h"

extern const struct hook checkpoint_hooks[];
