/*
 * See arch/frames.h. Before a process stops here, the kernel has forgotten its system call, and has
 * moved it back onto the svc if the call is one to start again. So the code around pc and the
 * number in x8 tell where it is. An interrupt on either side of the svc looks the same, and is as
 * safe.
 */
#include <elf.h>

#include "arch/frames.h"

#define SVC 0xd4000001
#define MOV_X8_RT_SIGRETURN 0xd2801168
#define CALL_NUMBER 8
#define LINK 30
#define BRANCH_TYPE_BITS 0xc00

/* NT_ARM_GCS and its first flag, which older headers lack. */
#define SHADOW_STACK_SET 0x410
#define SHADOW_STACK_ENABLED 1

struct frame {
    siginfo_t unused;
    ucontext_t context;
};

struct frames {
    struct frame first, second;
    char text[PATH_MAX];
};

static bool transfer(int request, pid_t pid, long set, void *registers, size_t bytes)
{
    return ptrace(request, pid, set, &(struct iovec){registers, bytes}) == 0;
}

static bool is_svc(pid_t pid, uint64_t address)
{
    return (uint32_t)ptrace(PTRACE_PEEKTEXT, pid, address, NULL) == SVC;
}

static long system_call(pid_t pid, uint64_t *argument)
{
    struct user_regs_struct registers;
    if (!transfer(PTRACE_GETREGSET, pid, NT_PRSTATUS, &registers, sizeof registers))
        return -1;
    bool is_before = is_svc(pid, registers.pc);
    /* After the call, its result has replaced the argument. */
    *argument = is_before ? registers.regs[0] : 0;
    return is_before || is_svc(pid, registers.pc - 4) ? (long)registers.regs[CALL_NUMBER] : -1;
}

/* /proc shows whether a process has a shadow stack only on x86-64. */
static bool has_shadow_stack(pid_t pid)
{
    uint64_t state[3] = {0};
    transfer(PTRACE_GETREGSET, pid, SHADOW_STACK_SET, state, sizeof state);
    return state[0] & SHADOW_STACK_ENABLED;
}

/* The frame gets no SVE record, since that state does not outlive a system call. */
static void fill(ucontext_t *frame, const struct user_regs_struct *from, uint64_t mask,
                 const struct user_fpsimd_struct *floating)
{
    mcontext_t *to = &frame->uc_mcontext;
    memcpy(to->regs, from->regs, sizeof to->regs);
    to->sp = from->sp;
    to->pc = from->pc;
    to->pstate = from->pstate;
    struct fpsimd_context record = {
        .head = {FPSIMD_MAGIC, sizeof record}, .fpsr = floating->fpsr, .fpcr = floating->fpcr};
    memcpy(record.vregs, floating->vregs, sizeof record.vregs);
    memcpy(to->__reserved, &record, sizeof record);
    fill_signals(frame, mask);
}

static bool inject(pid_t pid, const struct injected_call *call)
{
    struct frames frames = {0};
    struct user_regs_struct saved;
    struct user_fpsimd_struct floating;
    uint64_t mask;
    if (!copy_text(frames.text, call->text) || has_shadow_stack(pid) ||
        !transfer(PTRACE_GETREGSET, pid, NT_PRSTATUS, &saved, sizeof saved) ||
        !transfer(PTRACE_GETREGSET, pid, NT_PRFPREG, &floating, sizeof floating) ||
        !get_signal_mask(pid, &mask))
        return false;
    uint64_t base = (saved.sp - sizeof frames) & -_Alignof(struct frames);

    if (is_svc(pid, saved.pc)) {
        saved.pc += 4;
        saved.regs[0] = -EINTR;
    }
    fill(&frames.second.context, &saved, mask, &floating);

    struct user_regs_struct next = saved;
    next.pc = call->function;
    next.regs[0] = base + offsetof(struct frames, text);
    next.regs[1] = call->number;
    next.regs[LINK] = call->signal_return;
    next.sp = base + offsetof(struct frames, second);
    next.pstate &= ~BRANCH_TYPE_BITS;
    fill(&frames.first.context, &next, EVERY_SIGNAL, &floating);

    /* The kernel gives up its restart when it finds pc changed. */
    next.pc = call->signal_return;
    next.sp = base;
    return write_frames(pid, base, &frames, sizeof frames) &&
           transfer(PTRACE_SETREGSET, pid, NT_PRSTATUS, &next, sizeof next);
}

static const uint32_t signal_return_code[] = {MOV_X8_RT_SIGRETURN, SVC};

const struct injector *const injector = &(struct injector){
    "linux-vdso.so.1", signal_return_code, sizeof signal_return_code, system_call, inject};
