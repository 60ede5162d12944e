/* Giving each of the postmaster's children a slot, from its fork to its end. */
#pragma once

#include "preload/patch/install.h"

extern const struct hook children_hooks[];

/* Before the hooks are in place. False if there is no memory. */
bool children_prepare(void);

/* After they are: takes a slot for this process. */
void children_start(enum role role);
