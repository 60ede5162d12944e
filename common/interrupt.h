/* Waiting in a way that Ctrl-C cuts short. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From here on, Ctrl-C and its like no longer end this process. */
void interrupt_catch(void);

bool interrupt_has_come(void);

/* Returns false, without sleeping on, once the user wants to stop. */
bool interrupt_sleep(uint64_t ns);
