/*
 * The entry patch on ppc64le.
 *
 *   function                         stub
 *   +0  addis r2; addi r2            +0  r12 = the hook
 *   +8  first instruction                undo the first instruction; go to the thunk
 *       b stub ----------------->
 *                                        r2 = the binary's TOC          <- `original`
 *                                        first instruction, second instruction
 *       ...  <-------------------------- b back
 *
 * Other modules enter at +0 and the binary's own calls at +8, so a patch behind both covers both.
 * The first instruction stays, because someone else's uprobe may replay it from the file.
 *
 * The binary's own calls expect r2 to survive, and a hook sets it to the library's TOC. So the hook
 * is called by a thunk, which puts r2 back. It is in the library, where unwinders know its frame.
 */
#include "arch/words.h"

enum opcode {
    OP_PREFIX = 1,
    OP_CMPLI = 10,
    OP_CMPI = 11,
    OP_ADDI = 14,
    OP_ADDIS = 15,
    OP_BRANCH_IF = 16,
    OP_BRANCH = 18,
    OP_BRANCH_TO_REGISTER = 19, /* and addpcis */
    OP_ORI = 24,
    OP_ORIS = 25,
    OP_EXTENDED = 31,
    OP_LWZ = 32,
    OP_LHZ = 40,
    OP_LD = 58,
    OP_STD = 62,
};

#define NOP 0x60000000
#define SET_TOC_FROM_ENTRY 0x3c4c /* the top half of: addis r2,r12,high */
#define SET_TOC_FIXED 0x3c40      /* lis r2,high */
#define ADD_TO_TOC 0x3842         /* addi r2,r2,low */
#define SHIFT_LEFT_32 0x780007c6  /* sldi */
#define MOVE_R11_TO_CTR 0x7d6903a6
#define BRANCH_TO_CTR 0x4e800420
#define GLOBAL_ENTRY_BYTES 8
#define WORDS_PER_LOAD 5
#define STACK_POINTER 1
#define TOC_POINTER 2
#define FIRST_ARGUMENT 3
#define LAST_SCRATCH_REGISTER 12
#define LINKS 1
#define IS_ABSOLUTE 2

#define OPCODE(word) ((word) >> 26)
#define TARGET(word) bits_of(word, 21, 5)
#define BASE(word) bits_of(word, 16, 5)
#define IS_MFLR(word) (((word)&0xfc1fffff) == 0x7c0802a6)
#define IS_MFCR(word) (((word)&0xfc0007ff) == 0x7c000026)
#define IS_OR(word) (((word)&0xfc0007ff) == 0x7c000378)
#define IS_ADDPCIS(word) (((word)&0xfc00003e) == 0x4c000004)

/* Half of a branch's reach, which leaves the other half to the binary's code. */
const size_t patch_reach_bytes = (size_t)16 << 20;

#ifdef __powerpc64__ /* the rest is also fuzzed on other CPUs */
/* The frame has room for the eight arguments, which an unoptimized hook may want to store. */
__asm__(".text\n"
        ".p2align 4\n"
        ".hidden call_hook\n"
        ".type call_hook, @function\n"
        "call_hook:\n"
        "   .cfi_startproc\n"
        "   mflr 0\n"
        "   std 0,16(1)\n"
        "   stdu 1,-96(1)\n"
        "   .cfi_def_cfa_offset 96\n"
        "   .cfi_offset lr, 16\n"
        "   std 2,24(1)\n"
        "   mtctr 12\n"
        "   bctrl\n"
        "   ld 2,24(1)\n"
        "   addi 1,1,96\n"
        "   .cfi_def_cfa_offset 0\n"
        "   ld 0,16(1)\n"
        "   mtlr 0\n"
        "   .cfi_restore lr\n"
        "   blr\n"
        "   .cfi_endproc\n"
        ".size call_hook, . - call_hook\n");
#endif
__attribute__((visibility("hidden"))) void call_hook(void);

int patch_code_protection(const void *properties, size_t bytes)
{
    (void)properties, (void)bytes;
    return 0;
}

uintptr_t branch_target(uint32_t word, uintptr_t address)
{
    int bits = OPCODE(word) == OP_BRANCH ? 24 : OPCODE(word) == OP_BRANCH_IF ? 14 : 0;
    return bits && !(word & IS_ABSOLUTE) ? address + signed_bits_of(word, 2, bits) * WORD_BYTES : 0;
}

/* 0 if it is out of reach. */
static uint32_t branch(const void *from, uintptr_t to)
{
    int64_t distance = (int64_t)(to - (uintptr_t)from);
    return fits_signed(distance, 26) ? (uint32_t)OP_BRANCH << 26 | bits_of(distance, 0, 26) : 0;
}

static uint32_t with_immediate(enum opcode opcode, uint32_t target, uint32_t base, uint16_t value)
{
    return (uint32_t)opcode << 26 | target << 21 | base << 16 | value;
}

static void emit_load(uint32_t **out, uint32_t target, uint64_t value)
{
    emit(out, with_immediate(OP_ADDIS, target, 0, value >> 48));
    emit(out, with_immediate(OP_ORI, target, target, value >> 32));
    emit(out, SHIFT_LEFT_32 | target << 21 | target << 16);
    emit(out, with_immediate(OP_ORIS, target, target, value >> 16));
    emit(out, with_immediate(OP_ORI, target, target, value));
}

static bool is_scratch(uint32_t number, int argument_count)
{
    return number == 0 || (number >= (uint32_t)(FIRST_ARGUMENT + argument_count) &&
                           number <= LAST_SCRATCH_REGISTER);
}

static bool emit_undo(uint32_t **out, uint32_t first, int argument_count)
{
    bool updates_base = bits_of(first, 0, 2) == 1;
    switch (OPCODE(first)) {
    case OP_STD:
        /* Saves a register in the function's own frame, and perhaps makes that frame. */
        if (BASE(first) != STACK_POINTER || signed_bits_of(first, 0, 16) >= 0)
            return false;
        return !updates_base ||
               emit(out, with_immediate(OP_ADDI, STACK_POINTER, STACK_POINTER, -(first & ~3u)));
    case OP_CMPI:
    case OP_CMPLI:
        /* The caller keeps the condition fields 2 to 4. */
        return bits_of(first, 23, 3) < 2 || bits_of(first, 23, 3) > 4;
    case OP_LD:
        return !updates_base && is_scratch(TARGET(first), argument_count);
    case OP_ADDI:
    case OP_ADDIS:
    case OP_LWZ:
    case OP_LHZ:
        return is_scratch(TARGET(first), argument_count);
    case OP_EXTENDED:
        return IS_OR(first) ? is_scratch(BASE(first), argument_count)
                            : (IS_MFLR(first) || IS_MFCR(first)) &&
                                  is_scratch(TARGET(first), argument_count);
    default:
        return first == NOP;
    }
}

static bool emit_moved(uint32_t **out, uint32_t word, uintptr_t address)
{
    uint32_t opcode = OPCODE(word);
    bool is_branch =
        opcode == OP_BRANCH || opcode == OP_BRANCH_IF || opcode == OP_BRANCH_TO_REGISTER;
    /* A call would leave a return address in the stub, where no unwinder can follow. */
    if ((is_branch && word & LINKS) || opcode == OP_PREFIX || IS_ADDPCIS(word))
        return false;
    uintptr_t target = branch_target(word, address);
    if (target && opcode == OP_BRANCH_IF) {
        /* A conditional branch cannot reach that far, so it goes through a plain branch. */
        emit(out, (word & ~UINT32_C(0xffff)) | 2 * WORD_BYTES);
        emit(out, (uint32_t)OP_BRANCH << 26 | 2 * WORD_BYTES);
    }
    return emit(out, target ? branch(*out, target) : word);
}

/* 0 for a function that has one entry, and no use for the TOC. */
static uint64_t toc_of(const struct machine_function *function)
{
    uint32_t high = word_at(function, 0), low = word_at(function, WORD_BYTES);
    if ((high >> 16 != SET_TOC_FROM_ENTRY && high >> 16 != SET_TOC_FIXED) ||
        low >> 16 != ADD_TO_TOC)
        return 0;
    uint64_t base = high >> 16 == SET_TOC_FROM_ENTRY ? (uintptr_t)function->address : 0;
    return base + signed_bits_of(high, 0, 16) * 0x10000 + signed_bits_of(low, 0, 16);
}

void patch_set_hook(uint8_t *stub, struct diversion diversion)
{
    uint32_t *out = (uint32_t *)stub;
    emit_load(&out, 12, (uintptr_t)diversion.hook);
    emit_load(&out, 11, (uintptr_t)call_hook);
}

const char *patch_plan(const struct machine_function *function, struct diversion diversion,
                       uint8_t *stub, struct entry_patch *patch)
{
    uint64_t toc = toc_of(function);
    uintptr_t address = (uintptr_t)function->address;
    size_t first = toc ? GLOBAL_ENTRY_BYTES : 0, second = first + WORD_BYTES;
    patch_set_hook(stub, diversion);
    uint32_t *out = (uint32_t *)stub + 2 * WORDS_PER_LOAD;
    if (!emit_undo(&out, word_at(function, first), function->argument_count))
        return "its first instruction cannot be undone";
    emit(&out, MOVE_R11_TO_CTR);
    emit(&out, BRANCH_TO_CTR);

    patch->original = out;
    if (toc)
        emit_load(&out, TOC_POINTER, toc);
    if (!emit_moved(&out, word_at(function, first), address + first) ||
        !emit_moved(&out, word_at(function, second), address + second) ||
        !emit(&out, branch(out, address + second + WORD_BYTES)))
        return "it starts with an instruction that cannot be moved";
    return plan_branch(function, second, branch(function->address + second, (uintptr_t)stub),
                       patch);
}
