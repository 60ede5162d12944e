/* See arch/frames.h. The function's return address lies between the two frames. */
#include "arch/frames.h"

#define RED_ZONE_BYTES 128
#define DIRECTION_FLAG 0x400

struct frames {
    ucontext_t first;
    _Alignas(16) uint64_t padding;
    uint64_t return_address;
    ucontext_t second;
    /* Without the mark of an extended state: across a call, only this much is live. */
    _Alignas(64) struct user_fpregs_struct floating;
    char text[PATH_MAX];
};

static long system_call(pid_t pid, uint64_t *argument)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, pid, NULL, &registers) != 0)
        return -1;
    *argument = registers.rdi;
    return (long)registers.orig_rax;
}

static void fill(ucontext_t *frame, const struct user_regs_struct *from, uint64_t mask,
                 uint64_t floating)
{
    const uint64_t registers[NGREG] = {
        [REG_R8] = from->r8,
        [REG_R9] = from->r9,
        [REG_R10] = from->r10,
        [REG_R11] = from->r11,
        [REG_R12] = from->r12,
        [REG_R13] = from->r13,
        [REG_R14] = from->r14,
        [REG_R15] = from->r15,
        [REG_RDI] = from->rdi,
        [REG_RSI] = from->rsi,
        [REG_RBP] = from->rbp,
        [REG_RBX] = from->rbx,
        [REG_RDX] = from->rdx,
        [REG_RAX] = from->rax,
        [REG_RCX] = from->rcx,
        [REG_RSP] = from->rsp,
        [REG_RIP] = from->rip,
        [REG_EFL] = from->eflags,
        [REG_CSGSFS] = from->cs | from->ss << 48,
    };
    memcpy(frame->uc_mcontext.gregs, registers, sizeof registers);
    frame->uc_mcontext.fpregs = (void *)floating;
    fill_signals(frame, mask);
}

static bool inject(pid_t pid, const struct injected_call *call)
{
    struct frames frames = {.return_address = call->signal_return};
    struct user_regs_struct saved;
    uint64_t mask;
    if (!copy_text(frames.text, call->text) || ptrace(PTRACE_GETREGS, pid, NULL, &saved) != 0 ||
        ptrace(PTRACE_GETFPREGS, pid, NULL, &frames.floating) != 0 || !get_signal_mask(pid, &mask))
        return false;
    memset(frames.floating.padding, 0, sizeof frames.floating.padding);
    uint64_t base = (saved.rsp - RED_ZONE_BYTES - sizeof frames) & -_Alignof(struct frames);
    uint64_t floating = base + offsetof(struct frames, floating);

    if (is_restart_code(-saved.rax))
        saved.rax = -EINTR;
    fill(&frames.second, &saved, mask, floating);

    struct user_regs_struct next = saved;
    next.rip = call->function;
    next.rdi = base + offsetof(struct frames, text);
    next.rsi = call->number;
    next.rsp = base + offsetof(struct frames, return_address);
    next.eflags &= ~DIRECTION_FLAG;
    fill(&frames.first, &next, EVERY_SIGNAL, floating);

    next.rip = call->signal_return;
    next.rsp = base;
    next.orig_rax = -1;
    return write_frames(pid, base, &frames, sizeof frames) &&
           ptrace(PTRACE_SETREGS, pid, NULL, &next) == 0;
}

/* mov $15, %rax; syscall */
static const char signal_return_code[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";

const struct injector *const injector = &(struct injector){
    "/libc.so.6", signal_return_code, sizeof signal_return_code - 1, system_call, inject};
