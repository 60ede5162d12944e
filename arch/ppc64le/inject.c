/*
 * See arch/frames.h. The code that calls rt_sigreturn first pops a caller's frame, so there is one
 * below each signal frame. The function saves its return address and its TOC in the second.
 */
#include "arch/frames.h"

#define RED_ZONE_BYTES 512
#define CALLER_FRAME_BYTES 128

/* The two ways into the kernel. It marks the trap once the registers are no longer the call's. */
#define TRAP_SC 0xc00
#define TRAP_SCV 0x3000

/* sc fails with this condition bit and a positive number, scv with a negative number. */
#define SUMMARY_OVERFLOW 0x10000000

/* Without these in a frame, the kernel clears the vector registers. */
#define MSR_HAS_VECTORS (1 << 25 | 1 << 23)

#define STACK 1
#define ENTRY 12

struct frame {
    _Alignas(16) uint64_t back_chain;
    char callers[CALLER_FRAME_BYTES - sizeof(uint64_t)];
    ucontext_t context;
};

struct frames {
    struct frame first, second;
    vrregset_t vectors;
    uint64_t low_halves[32]; /* of the VSX registers that overlay the floating-point ones */
    char text[PATH_MAX];
};

static long system_call(pid_t pid, uint64_t *argument)
{
    struct pt_regs registers;
    if (ptrace(PTRACE_GETREGS, pid, NULL, &registers) != 0)
        return -1;
    *argument = registers.orig_gpr3;
    return registers.trap == TRAP_SC || registers.trap == TRAP_SCV ? (long)registers.gpr[0] : -1;
}

static void fill(ucontext_t *frame, const struct pt_regs *from, uint64_t mask,
                 const fpregset_t floating, uint64_t vectors)
{
    mcontext_t *to = &frame->uc_mcontext;
    memcpy(to->gp_regs, from, sizeof *from);
    to->gp_regs[PT_MSR] |= MSR_HAS_VECTORS;
    memcpy(to->fp_regs, floating, sizeof to->fp_regs);
    to->v_regs = (void *)vectors;
    fill_signals(frame, mask);
}

static bool inject(pid_t pid, const struct injected_call *call)
{
    struct frames frames = {0};
    struct pt_regs saved;
    fpregset_t floating;
    uint64_t mask;
    if (!copy_text(frames.text, call->text) || ptrace(PTRACE_GETREGS, pid, NULL, &saved) != 0 ||
        ptrace(PTRACE_GETFPREGS, pid, NULL, floating) != 0 ||
        ptrace(PTRACE_GETVRREGS, pid, NULL, &frames.vectors) != 0 ||
        ptrace(PTRACE_GETVSRREGS, pid, NULL, frames.low_halves) != 0 ||
        !get_signal_mask(pid, &mask))
        return false;
    uint64_t base = (saved.gpr[STACK] - RED_ZONE_BYTES - sizeof frames) & -_Alignof(struct frames);
    uint64_t vectors = base + offsetof(struct frames, vectors);
    frames.first.back_chain = frames.second.back_chain = saved.gpr[STACK];

    if (saved.trap == TRAP_SCV && is_restart_code(-saved.gpr[3]))
        saved.gpr[3] = -EINTR;
    if (saved.trap == TRAP_SC && (saved.ccr & SUMMARY_OVERFLOW) && is_restart_code(saved.gpr[3]))
        saved.gpr[3] = EINTR;
    fill(&frames.second.context, &saved, mask, floating, vectors);

    /* With the number left in r0, /proc would say that it is back in its wait already. */
    struct pt_regs next = saved;
    next.gpr[0] = -1;
    /* At its global entry, a function derives its TOC from r12. */
    next.nip = next.gpr[ENTRY] = call->function;
    next.gpr[3] = base + offsetof(struct frames, text);
    next.gpr[4] = call->number;
    next.link = call->signal_return;
    next.gpr[STACK] = base + offsetof(struct frames, second);
    fill(&frames.first.context, &next, EVERY_SIGNAL, floating, vectors);

    /* With no error in r3, the kernel has nothing to start again. */
    next.nip = call->signal_return;
    next.gpr[STACK] = base;
    next.gpr[3] = 0;
    return write_frames(pid, base, &frames, sizeof frames) &&
           ptrace(PTRACE_SETREGS, pid, NULL, &next) == 0;
}

/* addi r1, r1, 128; li r0, 172; sc */
static const uint32_t signal_return_code[] = {0x38210000 | CALLER_FRAME_BYTES, 0x380000ac,
                                              0x44000002};

const struct injector *const injector = &(struct injector){
    "linux-vdso64.so.1", signal_return_code, sizeof signal_return_code, system_call, inject};
