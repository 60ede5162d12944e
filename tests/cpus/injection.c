/*
 * What a server would not show: that a call injected into each kind of wait runs with signals
 * blocked, and leaves the registers, the mask and the alternate stack as they were, though the
 * tracer is killed.
 */
#include <err.h>
#include <errno.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/inject.h"

#define ROUNDS 40
#define CHECK(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

typedef double pair __attribute__((vector_size(16)));

static volatile sig_atomic_t calls, signals;
static volatile double seed = 1.5;
static volatile pair seeds = {2.5, 3.5};

static void on_signal(int number)
{
    signals += number == SIGUSR1;
}

static void injected(const char *text, uint64_t number)
{
    CHECK(strcmp(text, "text") == 0 && number == 42);
    raise(SIGUSR1);
    CHECK(signals == calls);
    fesetround(FE_DOWNWARD);
    calls++;
}

static void wait_for_calls(void)
{
    static char alternate[1 << 17];
    stack_t stack = {.ss_sp = alternate, .ss_size = sizeof alternate};
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    sigaltstack(&stack, NULL);
    signal(SIGUSR1, on_signal);
    fesetround(FE_UPWARD);
    int events = epoll_create1(0);
    while (calls < ROUNDS) {
        /* The compiler keeps these in the registers that a call preserves. */
        double scalar = seed;
        pair vector = seeds;
        int result = calls % 2 ? epoll_pwait(events, &(struct epoll_event){0}, 1, -1, NULL)
                               : select(1, NULL, NULL, NULL, NULL);
        CHECK(result == -1 && errno == EINTR);
        CHECK(scalar == seed && vector[0] == seeds[0] && vector[1] == seeds[1]);
        CHECK(signals == calls && fegetround() == FE_UPWARD);
        sigprocmask(SIG_SETMASK, NULL, &mask);
        CHECK(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGTERM));
        CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == alternate);
    }
}

/* Dies with the process still stopped, either before or after the write that commits. */
static void trace_and_die(pid_t pid, const struct injected_call *call, bool is_too_early)
{
    siginfo_t stop;
    uint64_t argument;
    if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) == 0 &&
        ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) == 0 &&
        waitid(P_PID, pid, &stop, WEXITED | WSTOPPED | WNOWAIT) == 0 &&
        stop.si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP) && !is_too_early) {
        long number = injector->system_call(pid, &argument);
        if (number == SYS_epoll_pwait || (number == SYS_pselect6 && argument == 1))
            injector->inject(pid, call);
    }
    raise(SIGKILL);
}

int main(void)
{
    void *signal_return = memmem((void *)getauxval(AT_SYSINFO_EHDR), getpagesize(),
                                 injector->signal_return_code, injector->signal_return_bytes);
    struct injected_call call = {(uint64_t)injected, "text", 42, (uint64_t)signal_return};
    CHECK(signal_return);
    pid_t child = fork();
    if (child == 0) {
        wait_for_calls();
        return 0;
    }
    int status;
    for (int attempt = 0; waitpid(child, &status, WNOHANG) == 0; attempt++) {
        CHECK(attempt < 20 * ROUNDS);
        pid_t tracer = fork();
        if (tracer == 0)
            trace_and_die(child, &call, attempt % 3 == 0);
        waitpid(tracer, NULL, 0);
        usleep(5000);
    }
    CHECK(status == 0);
    printf("%d injected calls left the process as it was\n", ROUNDS);
}
