/* Hand-written functions of one int, with the kinds of prologue that servers have. */
#pragma once

#include <stdint.h>

struct example {
    const char *name;
    uint8_t *start, *end;
    long is_movable;
};

/* The examples put themselves in this list. */
extern const struct example __start_examples[], __stop_examples[]; /* NOLINT: the linker's names */

/* clang-format off */
#define EXAMPLE(name, is_movable, code) __asm__( \
    ".text\n .p2align 4\n .type " #name ", %function\n" #name ":\n" code "\n" #name "_end:\n" \
    ".section .rodata\n" #name "_name: .asciz \"" #name "\"\n" \
    ".section examples, \"aw\"\n .p2align 3\n" \
    ".quad " #name "_name, " #name ", " #name "_end, " #is_movable "\n .text\n")
/* clang-format on */

/* Calls an example as the binary that it is in would. */
int call_from_inside(const struct example *example, int argument);
