/* The functions of one ELF file, from elfutils. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct symbol_table;

/* Takes the descriptor. Returns NULL if the file is not ELF. */
struct symbol_table *symbol_table_open(int descriptor, const char *path);
void symbol_table_free(struct symbol_table *table);

/* The function that covers this address of the file, or NULL: never a neighbour. */
const char *symbol_table_function(const struct symbol_table *table, uint64_t address);

/* In hexadecimal; empty if the file has none. */
const char *symbol_table_build_id(const struct symbol_table *table);

/* The address that the file gives its own first byte: 0 unless it must be loaded at one place. */
uint64_t symbol_table_start(const struct symbol_table *table);

/* In hexadecimal; NULL unless the length is positive. */
char *build_id_text(const void *bytes, ssize_t length);
