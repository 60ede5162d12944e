/* The machine code of the gates, for patch.c to copy. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "arch/gate.h"

/* A gate diverts by jumping to this many bytes before its own start. */
#define GATE_EXIT_BYTES 24

/* A gate starts by loading the address of its state, which belongs at this offset. */
#define GATE_STATE_OFFSET 2

const uint8_t *gate_code(enum gate gate, size_t *length);
