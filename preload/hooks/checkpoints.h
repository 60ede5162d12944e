/* Noting when checkpoints run, for the timeline. */
#pragma once

#include "preload/patch/install.h"

extern const struct hook checkpoint_hooks[];

/* A checkpoint also ends in its process's error cleanup, and when the server restarts after a
 * crash. */
void checkpoint_note_error(void);
void checkpoint_note_restart(void);
