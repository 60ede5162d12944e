/*
 * The entry patch on x86-64.
 *
 *   function                      stub
 *   +0  [endbr64]                 +0   jmp *hook  <----------------+
 *       first instruction                                          |
 *       jmp stub+16 ---------->   +16  undo the first instruction  |
 *       (rest of what it covers)  +24  a gate, or a jump ----------+
 *                                      first instruction              <- `original`
 *                                      the covered instructions
 *       ...  <------------------------ jmp back
 *
 * The first instruction stays, because someone else's uprobe replaces it with a breakpoint,
 * replays it from the file, and resumes at the second. A jump over both would be entered in its
 * middle. So the first instruction must be one that we can undo, or that changes nothing which the
 * hook needs. Tools place their probes before or after endbr64, so that does not count as one.
 */
#include "arch/patch.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <string.h>

#define TEXT_OF(number) #number
#define CAPSTONE_LIBRARY(major) "libcapstone.so." TEXT_OF(major)

#define JUMP_BYTES 5
#define STUB_ENTRY_OFFSET 16
#define GATE_EXIT_BYTES 24  /* a gate diverts by jumping to this many bytes before its start */
#define GATE_STATE_OFFSET 2 /* where a gate has the address of its state */
#define OPCODE_JUMP 0xe9
#define OPCODE_ESCAPE 0x0f
#define OPCODE_BRANCH_SHORT 0x70 /* the low four bits are the condition */
#define OPCODE_BRANCH_NEAR 0x80  /* after the escape */
#define CONDITION_MASK 0x0f

static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
static const uint8_t add_to_rsp[] = {0x48, 0x8d, 0xa4, 0x24}; /* lea disp32(%rsp), %rsp */
static const uint8_t jump_through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};

/* Half of what a 32-bit displacement spans, which leaves the other half to the binary's data. */
const size_t patch_reach_bytes = (size_t)1 << 30;

int patch_code_protection(const void *properties, size_t bytes)
{
    (void)properties, (void)bytes;
    return 0;
}

/* Loaded only while patching: its tables would otherwise weigh on every fork. */
static struct {
    void *library;
    csh handle;
    cs_insn *instruction;
    __typeof__(cs_disasm_iter) *next;
} decoder;

#define CAPSTONE(function) ((__typeof__(function) *)dlsym(decoder.library, #function))

const char *patch_decoder_open(void)
{
    decoder.library = dlopen(CAPSTONE_LIBRARY(CS_API_MAJOR), RTLD_NOW | RTLD_LOCAL);
    if (!decoder.library)
        return dlerror();
    decoder.next = CAPSTONE(cs_disasm_iter);
    if (CAPSTONE(cs_open)(CS_ARCH_X86, CS_MODE_64, &decoder.handle) != CS_ERR_OK) {
        dlclose(decoder.library);
        return "Capstone cannot decode x86-64";
    }
    CAPSTONE(cs_option)(decoder.handle, CS_OPT_DETAIL, CS_OPT_ON);
    decoder.instruction = CAPSTONE(cs_malloc)(decoder.handle);
    return NULL;
}

void patch_decoder_close(void)
{
    CAPSTONE(cs_free)(decoder.instruction, 1);
    CAPSTONE(cs_close)(&decoder.handle);
    dlclose(decoder.library);
}

/* Decodes the instruction at *offset, and steps over it. */
static const cs_insn *decode(const struct machine_function *function, size_t *offset)
{
    const uint8_t *code = function->code + *offset;
    size_t left = function->size - *offset;
    uint64_t address = (uintptr_t)function->address + *offset;
    if (!decoder.next(decoder.handle, &code, &left, &address, decoder.instruction))
        return NULL;
    *offset += decoder.instruction->size;
    return decoder.instruction;
}

static bool in_group(const cs_insn *instruction, uint8_t group)
{
    return memchr(instruction->detail->groups, group, instruction->detail->groups_count);
}

/* Where a direct call or jump goes, or 0. */
static uintptr_t branch_target(const cs_insn *instruction)
{
    const cs_x86_op *operand = &instruction->detail->x86.operands[0];
    bool branches = in_group(instruction, CS_GRP_JUMP) || in_group(instruction, CS_GRP_CALL) ||
                    in_group(instruction, CS_GRP_BRANCH_RELATIVE);
    return branches && operand->type == X86_OP_IMM ? (uintptr_t)operand->imm : 0;
}

static size_t landing_pad_bytes(const struct machine_function *function)
{
    bool has_pad =
        function->size >= sizeof endbr64 && memcmp(function->code, endbr64, sizeof endbr64) == 0;
    return has_pad ? sizeof endbr64 : 0;
}

enum scan { SCAN_CLEAR, SCAN_REACHES, SCAN_UNDECODABLE };

static enum scan scan_branches(const struct machine_function *function, const uint8_t *first,
                               const uint8_t *end)
{
    for (size_t offset = landing_pad_bytes(function); offset < function->size;) {
        const cs_insn *instruction = decode(function, &offset);
        if (!instruction)
            return SCAN_UNDECODABLE;
        uintptr_t target = branch_target(instruction);
        if (target >= (uintptr_t)first && target < (uintptr_t)end)
            return SCAN_REACHES;
    }
    return SCAN_CLEAR;
}

bool patch_function_reaches(const struct machine_function *function, const uint8_t *first,
                            const uint8_t *end)
{
    return scan_branches(function, first, end) == SCAN_REACHES;
}

static void emit(uint8_t **out, const void *bytes, size_t length)
{
    *out = mempcpy(*out, bytes, length);
}

static bool store_displacement(uint8_t *field, uintptr_t next_instruction, uintptr_t target)
{
    int64_t distance = (int64_t)(target - next_instruction);
    int32_t displacement = (int32_t)distance;
    memcpy(field, &displacement, sizeof displacement);
    return displacement == distance;
}

/* Ends a near jump or branch whose opcode has been emitted. */
static bool emit_target(uint8_t **out, uintptr_t target)
{
    uint8_t *field = *out;
    *out += sizeof(int32_t);
    return store_displacement(field, (uintptr_t)*out, target);
}

/* Whether the register holds neither an argument nor anything that the caller keeps. */
static bool is_scratch(x86_reg name, int argument_count)
{
    static const x86_reg by_argument[][2] = {
        {X86_REG_RDI, X86_REG_EDI}, {X86_REG_RSI, X86_REG_ESI},  {X86_REG_RDX, X86_REG_EDX},
        {X86_REG_RCX, X86_REG_ECX}, {X86_REG_R8, X86_REG_R8D},   {X86_REG_R9, X86_REG_R9D},
        {X86_REG_RAX, X86_REG_EAX}, {X86_REG_R10, X86_REG_R10D}, {X86_REG_R11, X86_REG_R11D},
    };
    size_t argument_registers = argument_count < 6 ? (size_t)argument_count : 6;
    for (size_t i = argument_registers; i < sizeof by_argument / sizeof *by_argument; i++)
        if (name == by_argument[i][0] || name == by_argument[i][1])
            return true;
    return false;
}

static bool emit_undo(uint8_t **out, const cs_insn *first, int argument_count)
{
    const cs_x86_op *operands = first->detail->x86.operands;
    bool writes_register = operands[0].type == X86_OP_REG;
    int32_t pushed = 0;
    switch (first->id) {
    case X86_INS_PAUSE:
    case X86_INS_NOP:
    case X86_INS_CMP:
    case X86_INS_TEST:
        break;
    case X86_INS_MOV:
    case X86_INS_MOVZX:
    case X86_INS_MOVSXD:
    case X86_INS_LEA:
    case X86_INS_XOR:
        if (!writes_register || !is_scratch(operands[0].reg, argument_count))
            return false;
        break;
    case X86_INS_PUSH:
        pushed = operands[0].size;
        break;
    case X86_INS_SUB:
        if (!writes_register || operands[0].reg != X86_REG_RSP || operands[1].type != X86_OP_IMM)
            return false;
        pushed = (int32_t)operands[1].imm;
        break;
    default:
        return false;
    }
    emit(out, add_to_rsp, sizeof add_to_rsp);
    emit(out, &pushed, sizeof pushed);
    return true;
}

static bool emit_moved_branch(uint8_t **out, const cs_insn *branch, uintptr_t target)
{
    const uint8_t *opcode = branch->detail->x86.opcode;
    bool is_near = opcode[0] == OPCODE_ESCAPE;
    if (branch->id == X86_INS_JMP) {
        *(*out)++ = OPCODE_JUMP;
    } else if (is_near || (opcode[0] & ~CONDITION_MASK) == OPCODE_BRANCH_SHORT) {
        *(*out)++ = OPCODE_ESCAPE;
        *(*out)++ = OPCODE_BRANCH_NEAR | (opcode[is_near] & CONDITION_MASK);
    } else {
        return false;
    }
    return emit_target(out, target);
}

static bool emit_moved(uint8_t **out, const cs_insn *instruction)
{
    /* A call would leave a return address in the stub, where no unwinder can follow. */
    if (in_group(instruction, CS_GRP_CALL))
        return false;
    uintptr_t target = branch_target(instruction);
    if (target)
        return emit_moved_branch(out, instruction, target);

    uint8_t *copy = *out;
    emit(out, instruction->bytes, instruction->size);
    const cs_x86 *detail = &instruction->detail->x86;
    for (int i = 0; i < detail->op_count; i++) {
        const cs_x86_op *operand = &detail->operands[i];
        if (operand->type != X86_OP_MEM || operand->mem.base != X86_REG_RIP)
            continue;
        /* The displacement follows the ModRM byte, and an immediate may follow it. */
        size_t field = detail->encoding.modrm_offset + 1;
        int32_t displacement = (int32_t)operand->mem.disp;
        return field + sizeof displacement <= instruction->size &&
               memcmp(copy + field, &displacement, sizeof displacement) == 0 &&
               store_displacement(copy + field, (uintptr_t)*out,
                                  instruction->address + instruction->size + displacement);
    }
    return true;
}

#define CONSTANT(name) ".set ." #name ", " TEXT_OF(name) "\n"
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

/* The gates. Stores stay in order here: a reader that finds `top` unchanged has whole entries. */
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

static void emit_gate(uint8_t **out, enum gate gate)
{
    _Static_assert(GATE_EXIT_BYTES == STUB_ENTRY_OFFSET + sizeof add_to_rsp + sizeof(int32_t), "");
    if (gate == GATE_ACQUIRE) {
        emit(out, acquire_gate, (uintptr_t)acquire_gate_end - (uintptr_t)acquire_gate);
    } else if (gate == GATE_RELEASE) {
        emit(out, release_gate, (uintptr_t)release_gate_end - (uintptr_t)release_gate);
    } else {
        uintptr_t jump_to_hook = (uintptr_t)*out - GATE_EXIT_BYTES;
        *(*out)++ = OPCODE_JUMP;
        emit_target(out, jump_to_hook);
    }
}

void patch_set_hook(uint8_t *stub, struct diversion diversion)
{
    uint8_t *out = stub;
    emit(&out, jump_through_next_word, sizeof jump_through_next_word);
    emit(&out, &diversion.hook, sizeof diversion.hook);
    uintptr_t state = (uintptr_t)diversion.state;
    if (diversion.gate != GATE_NONE)
        memcpy(stub + GATE_EXIT_BYTES + GATE_STATE_OFFSET, &state, sizeof state);
}

const char *patch_plan(const struct machine_function *function, struct diversion diversion,
                       uint8_t *stub, struct entry_patch *patch)
{
    size_t offset = landing_pad_bytes(function);
    const cs_insn *instruction = decode(function, &offset);
    uint8_t *entry = stub + STUB_ENTRY_OFFSET, *out = entry;
    if (!instruction || !emit_undo(&out, instruction, function->argument_count))
        return "its first instruction cannot be undone";
    emit_gate(&out, diversion.gate);
    patch_set_hook(stub, diversion);

    *patch = (struct entry_patch){.offset = offset, .length = JUMP_BYTES, .original = out};
    emit(&out, function->code, landing_pad_bytes(function));
    for (;;) {
        if (!instruction || !emit_moved(&out, instruction))
            return "it starts with an instruction that cannot be moved";
        if (offset >= patch->offset + JUMP_BYTES)
            break;
        instruction = decode(function, &offset);
    }
    patch->moved = offset;

    uintptr_t address = (uintptr_t)function->address;
    *out++ = OPCODE_JUMP;
    patch->bytes[0] = OPCODE_JUMP;
    if (!emit_target(&out, address + offset) ||
        !store_displacement(patch->bytes + 1, address + patch->offset + JUMP_BYTES,
                            (uintptr_t)entry))
        return "its stub is out of reach";

    switch (scan_branches(function, function->address + 1, function->address + offset)) {
    case SCAN_REACHES:
        return "it branches back into its first instructions";
    case SCAN_UNDECODABLE:
        return "it has an instruction that cannot be decoded";
    default:
        return NULL;
    }
}
