/*
 * The entry patch on aarch64.
 *
 *   function                    stub
 *   [bti c, or paciasp]         +0  the hook's address
 *   first instruction
 *   b stub+8 ---------------->  +8  undo the first instruction, and [autiasp]
 *                                   br x16, to the hook
 *                                   [paciasp]                         <- `original`
 *                                   first instruction, second instruction
 *   ...  <------------------------- b back
 *
 * The landing pad stays, for BTI. So does the first instruction, which someone else's uprobe may
 * replay from the file. The hook is entered as the function was, with a plain return address, and
 * through x16, which any landing pad accepts. The way back is a direct branch, and needs none.
 */
#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "arch/words.h"

#define NOP 0xd503201f
#define ISB 0xd5033fdf
#define BTI_C 0xd503245f
#define BTI_JC 0xd50324df
#define PACIASP 0xd503233f
#define PACIBSP 0xd503237f
#define SIGN_TO_AUTHENTICATE 0x80 /* turns either into its autisp */
#define BRANCH 0x14000000
#define BRANCH_TO_X16 0xd61f0200
#define LOAD_LITERAL_X16 0x58000010
#define ADD_TO_SP 0x910003ff
#define ADD_IMMEDIATE 0x91000000
#define ADRP 0x90000000
#define SP 31
#define LAST_SCRATCH_REGISTER 17
#define PAGE_BITS 12

#define IS(word, mask, value) (((word) & (mask)) == (value))
#define IS_BRANCH_OR_CALL(word) IS(word, 0x7c000000, BRANCH)
#define IS_CALL(word) (IS(word, 0xfc000000, 0x94000000) || IS(word, 0xfeff0000, 0xd63f0000))
#define IS_BRANCH_ON_FLAGS(word) IS(word, 0xff000010, 0x54000000)
#define IS_BRANCH_ON_ZERO(word) IS(word, 0x7e000000, 0x34000000)
#define IS_BRANCH_ON_BIT(word) IS(word, 0x7e000000, 0x36000000)
#define IS_ADR_OR_ADRP(word) IS(word, 0x1f000000, 0x10000000)
#define IS_LITERAL_LOAD(word) IS(word, 0x3b000000, 0x18000000)
#define IS_PUSH_PAIR(word) IS(word, 0xffe003e0, 0xa9a003e0) /* stp xA, xB, [sp, #-n]! */
#define IS_PUSH(word) IS(word, 0xfff00fe0, 0xf8100fe0)      /* str xA, [sp, #-n]! */
#define IS_SUBTRACT_FROM_SP(word) IS(word, 0xff8003ff, 0xd10003ff)
#define IS_LOAD(word) IS(word, 0x3fc00000, 0x39400000) /* ldr, from an offset */
#define IS_MOVE(word) (IS(word, 0x7fe0ffe0, 0x2a0003e0) || IS(word, 0x3f800000, 0x12800000))
#define IS_COMPARE(word) (IS(word, 0x7f80001f, 0x7100001f) || IS(word, 0x7f20001f, 0x6b00001f))

/* Half of a branch's reach, which leaves the other half to the binary's code. */
const size_t patch_reach_bytes = (size_t)64 << 20;

/* The loader guards a binary's code if it asks for that, and mprotect must not take it away. */
int patch_code_protection(const void *properties, size_t bytes)
{
    const uint32_t *words = properties;
    const size_t first = (sizeof(Elf64_Nhdr) + sizeof "GNU") / WORD_BYTES;
    for (size_t i = first; i + 2 < bytes / WORD_BYTES; i += 2 + (words[i + 1] + 7) / 8 * 2)
        if (words[i] == GNU_PROPERTY_AARCH64_FEATURE_1_AND &&
            words[i + 2] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI && getauxval(AT_HWCAP2) & HWCAP2_BTI)
            return PROT_BTI;
    return 0;
}

/* How many bits a conditional branch has for its distance, from bit 5 up; 0 for anything else. */
static int conditional_distance_bits(uint32_t word)
{
    return IS_BRANCH_ON_BIT(word)                                ? 14
           : IS_BRANCH_ON_FLAGS(word) || IS_BRANCH_ON_ZERO(word) ? 19
                                                                 : 0;
}

uintptr_t branch_target(uint32_t word, uintptr_t address)
{
    if (IS_BRANCH_OR_CALL(word))
        return address + signed_bits_of(word, 0, 26) * WORD_BYTES;
    int bits = conditional_distance_bits(word);
    return bits ? address + signed_bits_of(word, 5, bits) * WORD_BYTES : 0;
}

/* 0 if it is out of reach. */
static uint32_t branch(const void *from, uintptr_t to)
{
    int64_t words = (int64_t)(to - (uintptr_t)from) / (int64_t)WORD_BYTES;
    return fits_signed(words, 26) ? BRANCH | bits_of(words, 0, 26) : 0;
}

static bool emit_undo(uint32_t **out, uint32_t first, int argument_count)
{
    uint32_t destination = bits_of(first, 0, 5);
    if (IS_PUSH_PAIR(first))
        return emit(out, ADD_TO_SP | (uint32_t)(-signed_bits_of(first, 15, 7) * 8) << 10);
    if (IS_PUSH(first))
        return emit(out, ADD_TO_SP | (uint32_t)-signed_bits_of(first, 12, 9) << 10);
    if (IS_SUBTRACT_FROM_SP(first))
        return emit(out, ADD_TO_SP | bits_of(first, 10, 13) << 10);
    if (IS_ADR_OR_ADRP(first) || IS_LOAD(first) || IS_MOVE(first))
        return destination >= (uint32_t)argument_count && destination <= LAST_SCRATCH_REGISTER;
    return first == NOP || first == ISB || IS_COMPARE(first);
}

/* Either becomes an adrp from the stub, and adr an add as well. */
static bool emit_moved_address(uint32_t **out, uint32_t word, uintptr_t address)
{
    bool is_page = word >> 31;
    uint32_t destination = bits_of(word, 0, 5);
    int64_t distance = signed_bits_of(word, 5, 19) * 4 + bits_of(word, 29, 2);
    uintptr_t target =
        is_page ? ((address >> PAGE_BITS) + distance) << PAGE_BITS : address + distance;
    int64_t pages = (int64_t)((target >> PAGE_BITS) - ((uintptr_t)*out >> PAGE_BITS));
    emit(out, ADRP | bits_of(pages, 0, 2) << 29 | bits_of(pages, 2, 19) << 5 | destination);
    if (!is_page)
        emit(out,
             ADD_IMMEDIATE | bits_of(target, 0, PAGE_BITS) << 10 | destination << 5 | destination);
    return fits_signed(pages, 21) && destination != SP;
}

static bool emit_moved(uint32_t **out, uint32_t word, uintptr_t address)
{
    /* A call would leave a return address in the stub, where no unwinder can follow. */
    if (IS_CALL(word) || IS_LITERAL_LOAD(word))
        return false;
    if (IS_ADR_OR_ADRP(word))
        return emit_moved_address(out, word, address);
    uintptr_t target = branch_target(word, address);
    int bits = conditional_distance_bits(word);
    if (bits) {
        /* A conditional branch cannot reach that far, so it goes through a plain branch. */
        emit(out, (word & ~(bits_of(UINT32_MAX, 0, bits) << 5)) | 2 << 5);
        emit(out, BRANCH | 2);
    }
    return emit(out, target ? branch(*out, target) : word);
}

void patch_set_hook(uint8_t *stub, struct diversion diversion)
{
    memcpy(stub, &diversion.hook, sizeof diversion.hook);
}

const char *patch_plan(const struct machine_function *function, struct diversion diversion,
                       uint8_t *stub, struct entry_patch *patch)
{
    uintptr_t address = (uintptr_t)function->address;
    size_t offset =
        word_at(function, 0) == BTI_C || word_at(function, 0) == BTI_JC ? WORD_BYTES : 0;
    uint32_t signing = word_at(function, offset);
    bool is_signed = signing == PACIASP || signing == PACIBSP;
    offset += is_signed ? WORD_BYTES : 0;

    patch_set_hook(stub, diversion);
    uint32_t *entry = (uint32_t *)(stub + sizeof diversion.hook), *out = entry;
    if (!emit_undo(&out, word_at(function, offset), function->argument_count))
        return "its first instruction cannot be undone";
    if (is_signed)
        emit(&out, signing | SIGN_TO_AUTHENTICATE);
    emit(&out, LOAD_LITERAL_X16 | bits_of((uint32_t *)stub - out, 0, 19) << 5);
    emit(&out, BRANCH_TO_X16);

    patch->original = out;
    if (is_signed)
        emit(&out, signing);
    size_t second = offset + WORD_BYTES;
    if (!emit_moved(&out, word_at(function, offset), address + offset) ||
        !emit_moved(&out, word_at(function, second), address + second) ||
        !emit(&out, branch(out, address + second + WORD_BYTES)))
        return "it starts with an instruction that cannot be moved";
    return plan_branch(function, second, branch(function->address + second, (uintptr_t)entry),
                       patch);
}
