/* The library's side of a segment, with a server that does as the input says. */
#pragma once

#include <stdint.h>

#define SERVER_SLOTS 3

extern uint64_t server_clock_ns;

/* Returns the segment's descriptor. */
int server_create(void);

/* Makes the segment as new, with one process. */
void server_restart(void);

void server_take_step(void);
