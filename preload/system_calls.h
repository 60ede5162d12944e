/* The hooks on the system calls in which the server waits for a disk. */
#pragma once

#include <stdint.h>

#include "preload/hooks.h"

#pragma GCC visibility push(hidden)

extern const struct hook system_call_hooks[];

/* How many this process has made. */
extern uint32_t file_operations;

#pragma GCC visibility pop
