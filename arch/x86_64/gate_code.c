/* This CPU keeps stores in order, so a reader that finds `top` unchanged has whole entries. */
#include "arch/x86_64/gate_code.h"

#define TEXT(number) #number
#define CONSTANT(name) ".set ." #name ", " TEXT(name) "\n"
#define OFFSET(type, field, offset) _Static_assert(offsetof(struct type, field) == (offset), #field)

OFFSET(gate_state, held, 0);
OFFSET(gate_state, strategies, 8);
OFFSET(gate_state, acquiring, 16);
OFFSET(gate_state, release_site, 24);
OFFSET(gate_state, divert_release, 32);
OFFSET(gate_state, passes, 33);
OFFSET(gate_state, lock_ids, 546);
OFFSET(held_locks, top, 0);
OFFSET(held_locks, entries, 16);
OFFSET(held_locks, acquisitions, 4112);

/* clang-format off */
__asm__(
    CONSTANT(GATE_EXIT_BYTES) CONSTANT(HELD_PUSH) CONSTANT(HELD_POP) CONSTANT(COUNTDOWN_SHIFT)
    ".pushsection .rodata\n"

    /* rdi is the lock, and esi the mode. */
    "acquire_gate:\n"
    "   movabs $0, %r11\n"
    "   movzwl (%rdi), %eax\n"
    "   movzwl 546(%r11,%rax,2), %eax\n"        /* lock_ids[tranche] */
    "   test %eax, %eax\n"
    "   jz acquire_gate - .GATE_EXIT_BYTES\n"
    "   mov 8(%r11), %rcx\n"
    "   movzbl (%rcx,%rax), %ecx\n"             /* strategies[id] */
    "   cmp 33(%r11,%rax), %cl\n"               /* passes[id] */
    "   jne acquire_gate - .GATE_EXIT_BYTES\n"
    "   mov (%r11), %r10\n"
    "   mov 4112(%r10,%rax,8), %rcx\n"          /* acquisitions[id] */
    "   movabs $(1 << .COUNTDOWN_SHIFT) - 1, %rdx\n"
    "   sub %rdx, %rcx\n"
    "   jb acquire_gate - .GATE_EXIT_BYTES\n"
    "   mov %rcx, 4112(%r10,%rax,8)\n"
    "   mov %rdi, 16(%r11)\n"                   /* acquiring */
    "   mov (%r10), %rax\n"
    "   add $.HELD_PUSH, %rax\n"
    "   movzbl %al, %ecx\n"
    "   add %ecx, %ecx\n"
    "   mov (%rsp), %rdx\n"
    "   mov %esi, %esi\n"
    "   lea (%rsi,%rdx,2), %rdx\n"
    "   mov %rdi, 16(%r10,%rcx,8)\n"            /* entries[top] */
    "   mov %rdx, 24(%r10,%rcx,8)\n"
    "   mov %rax, (%r10)\n"
    "acquire_gate_end:\n"

    "release_gate:\n"
    "   movabs $0, %r11\n"
    "   cmpb $0, 32(%r11)\n"                    /* divert_release */
    "   jne release_gate - .GATE_EXIT_BYTES\n"
    "   mov (%r11), %r10\n"
    "   mov (%r10), %rax\n"
    "   movzbl %al, %ecx\n"
    "   add %ecx, %ecx\n"
    "   cmp 16(%r10,%rcx,8), %rdi\n"            /* entries[top].address */
    "   jne release_gate - .GATE_EXIT_BYTES\n"
    "   add $.HELD_POP, %rax\n"
    "   mov %rax, (%r10)\n"
    "   mov (%rsp), %rax\n"
    "   mov %rax, 24(%r11)\n"                   /* release_site */
    "release_gate_end:\n"
    ".popsection\n");
/* clang-format on */

#pragma GCC visibility push(hidden)
extern const uint8_t acquire_gate[], acquire_gate_end[], release_gate[], release_gate_end[];
#pragma GCC visibility pop

const uint8_t *gate_code(enum gate gate, size_t *length)
{
    const uint8_t *start = gate == GATE_ACQUIRE ? acquire_gate : release_gate;
    const uint8_t *end = gate == GATE_ACQUIRE ? acquire_gate_end : release_gate_end;
    *length = (uintptr_t)end - (uintptr_t)start;
    return start;
}
