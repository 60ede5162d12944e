/*
 * What every CPU's inject.c shares. The process restores itself, by way of two signal frames that
 * we write below its stack pointer.
 *
 *   higher   its own stack, and the red zone
 *            the text
 *            second frame: its registers and signal mask as they were
 *   lower    first frame: every signal blocked, and about to enter the function, which will return
 *            to the code that calls rt_sigreturn
 *
 * Then one write of its registers sends it to that code, with the first frame. So the mask and the
 * call take effect together, and it needs nothing more of us. Signals stay pending meanwhile.
 *
 * Its wait ends as it does for a signal, and PostgreSQL looks again at what it waits for.
 */
#pragma once

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <ucontext.h>

#include "arch/inject.h"

#define EVERY_SIGNAL UINT64_MAX

/* The kernel's own error numbers, for a call that it would start again. */
static inline bool is_restart_code(uint64_t code)
{
    return code >= 512 && code <= 516;
}

static inline bool get_signal_mask(pid_t pid, uint64_t *mask)
{
    return ptrace(PTRACE_GETSIGMASK, pid, sizeof *mask, mask) == 0;
}

static inline void fill_signals(ucontext_t *frame, uint64_t mask)
{
    /* rt_sigreturn ignores an alternate stack that is not valid, and keeps the present one. */
    frame->uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;
    memcpy(&frame->uc_sigmask, &mask, sizeof mask);
}

static inline bool copy_text(char to[PATH_MAX], const char *text)
{
    return memccpy(to, text, '\0', PATH_MAX);
}

static inline bool write_frames(pid_t pid, uint64_t address, void *frames, size_t bytes)
{
    struct iovec ours = {frames, bytes}, theirs = {(void *)address, bytes};
    return process_vm_writev(pid, &ours, 1, &theirs, 1, 0) == (ssize_t)bytes;
}
