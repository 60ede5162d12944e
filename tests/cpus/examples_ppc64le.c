#include "tests/cpus/examples.h"

/* clang-format off */
__asm__(".data\n .p2align 2\n forty: .long 40\n .text");

/* A TOC of their own, which is not the hook's: the address of the data. */
#define GLOBAL_ENTRY "0: addis 2,12,(forty-0b)@ha; addi 2,2,(forty-0b)@l; "
#define ADD_FORTY_AND_RETURN "lwz 9,0(2); add 3,3,9; blr"

EXAMPLE(saves_link, 1, GLOBAL_ENTRY "mflr 0; std 0,16(1); " ADD_FORTY_AND_RETURN);
EXAMPLE(saves_register, 1, GLOBAL_ENTRY "std 31,-8(1); mr 31,3; ld 31,-8(1); " ADD_FORTY_AND_RETURN);
EXAMPLE(makes_frame, 1, GLOBAL_ENTRY "stdu 1,-48(1); addi 3,3,1; addi 1,1,48; " ADD_FORTY_AND_RETURN);
EXAMPLE(uses_toc_first, 1, GLOBAL_ENTRY "addis 9,2,0; lwz 9,0(9); add 3,3,9; blr");
EXAMPLE(jump, 1, GLOBAL_ENTRY "li 4,7; b 1f; trap; 1: add 3,3,4; " ADD_FORTY_AND_RETURN);
EXAMPLE(branch_if, 1, GLOBAL_ENTRY "cmpwi 3,0; blt 1f; addi 3,3,8; 1: " ADD_FORTY_AND_RETURN);
EXAMPLE(returns_if, 1, GLOBAL_ENTRY "cmpwi 3,0; bltlr; " ADD_FORTY_AND_RETURN);
EXAMPLE(one_entry, 1, "mr 9,3; addi 3,9,2; blr");

EXAMPLE(changes_an_argument, 0, GLOBAL_ENTRY "li 3,1; nop; blr");
EXAMPLE(changes_a_saved_condition, 0, GLOBAL_ENTRY "cmpwi 4,3,0; nop; blr");
EXAMPLE(writes_memory, 0, GLOBAL_ENTRY "std 4,0(3); nop; blr");
EXAMPLE(calls, 0, GLOBAL_ENTRY "mflr 0; bl one_entry; blr");
EXAMPLE(has_a_prefix, 0, "nop; .long 0x06100000, 0x39200000; blr");
EXAMPLE(loops_into_the_patch, 0, GLOBAL_ENTRY "nop; 1: addic. 3,3,-1; bgt 1b; blr");
EXAMPLE(too_short, 0, GLOBAL_ENTRY "nop");

/* Enters at r5 with r2 = r4, and returns -1 unless r2 has survived. */
__asm__(".text\n call_locally:\n"
        "mflr 0; std 0,16(1); stdu 1,-48(1); std 2,24(1); std 4,32(1); mr 2,4; li 12,0; mtctr 5; bctrl\n"
        "ld 4,32(1); cmpd 2,4; beq 1f; li 3,-1\n"
        "1: ld 2,24(1); addi 1,1,48; ld 0,16(1); mtlr 0; blr\n");
/* clang-format on */

#pragma GCC visibility push(hidden)
extern int forty;
int call_locally(int argument, void *toc, void *entry);
#pragma GCC visibility pop

int call_from_inside(const struct example *example, int argument)
{
    const uint32_t set_toc_from_entry = 0x3c4c;
    long has_two_entries = *(uint32_t *)example->start >> 16 == set_toc_from_entry;
    return call_locally(argument, &forty, example->start + 8 * has_two_entries);
}
