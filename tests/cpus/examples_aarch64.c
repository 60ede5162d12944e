#include "tests/cpus/examples.h"

/* clang-format off */
__asm__(".data\n .p2align 2\n forty: .word 40\n .text");

#define ADD_FORTY_AND_RETURN "ldr w1, [x1, :lo12:forty]; add w0, w0, w1; ret"

EXAMPLE(frame, 1, "stp x29, x30, [sp, -32]!; mov x29, sp; add w0, w0, 2; ldp x29, x30, [sp], 32; ret");
EXAMPLE(one_register, 1, "str x19, [sp, -16]!; mov w19, w0; add w0, w19, 3; ldr x19, [sp], 16; ret");
EXAMPLE(large_frame, 1, "sub sp, sp, 1, lsl 12; add w0, w0, 4; add sp, sp, 1, lsl 12; ret");
EXAMPLE(adrp_first, 1, "adrp x1, forty; " ADD_FORTY_AND_RETURN);
EXAMPLE(adrp_second, 1, "sub sp, sp, 16; adrp x1, forty; add sp, sp, 16; " ADD_FORTY_AND_RETURN);
EXAMPLE(adr_second, 1, "isb; adr x1, 1f; ldr w1, [x1]; add w0, w0, w1; ret; 1: .word 40");
EXAMPLE(landing_pad, 1, "hint 34; sub sp, sp, 16; add w0, w0, 5; add sp, sp, 16; ret");
EXAMPLE(signed_return, 1,
        "hint 25; stp x29, x30, [sp, -16]!; add w0, w0, 6; ldp x29, x30, [sp], 16; hint 29; ret");
EXAMPLE(jump, 1, "mov w1, 7; b 1f; brk 0; 1: add w0, w0, w1; ret");
EXAMPLE(branch_on_flags, 1, "cmp w0, 0; b.lt 1f; add w0, w0, 8; 1: ret");
EXAMPLE(branch_on_zero, 1, "nop; cbz w0, 1f; add w0, w0, 9; 1: ret");
EXAMPLE(branch_on_bit, 1, "nop; tbnz w0, 31, 1f; add w0, w0, 10; 1: ret");

EXAMPLE(changes_an_argument, 0, "mov w0, 1; nop; ret");
EXAMPLE(changes_a_saved_register, 0, "adrp x19, forty; nop; ret");
EXAMPLE(writes_memory, 0, "str w1, [x0]; nop; ret");
EXAMPLE(calls, 0, "stp x29, x30, [sp, -16]!; bl frame; ret");
EXAMPLE(loads_a_literal, 0, "nop; ldr w0, 1f; ret; 1: .word 40");
EXAMPLE(loops_into_the_patch, 0, "nop; 1: subs w0, w0, 1; b.gt 1b; ret");
EXAMPLE(too_short, 0, "nop");
/* clang-format on */

int call_from_inside(const struct example *example, int argument)
{
    return ((int (*)(int))example->start)(argument);
}
