/* The running program's own ELF image. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What follows `prefix` in the program's constants, or NULL. */
const char *executable_text_after(const char *prefix);

/* The lowest address of the image. */
uint8_t *executable_start(void);

/* Reads from the file what was loaded at this address. */
bool executable_read_file(const void *address, void *out, size_t length);

/* The bounds of the loaded part that holds an address. */
bool executable_part_around(const void *address, char **start, char **end);

/* The protection that the loader left on an address of the program or of a library. */
int executable_protection(const void *address);

/*
 * Finds the pointers through which a loaded file calls a function of another. `importer` is an
 * address in that file, or NULL for the program.
 */
size_t executable_imports(const void *importer, const char *name, void **words[], size_t limit);

/* The size of the exported function that starts here, or 0. */
size_t executable_function_bytes(const void *address);
