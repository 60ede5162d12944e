/*
 * A postmaster takes any child that fails for a crashed backend, and restarts the cluster. It never
 * sees this one: we reap it before the postmaster runs again, since the library is loaded either
 * before main() or with every signal blocked.
 */
#include "preload/patch/dry_run.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT_S 3

static void isolate_child(void)
{
    /* A core dump would hold all of the server's shared memory. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t all_but_alarm;
    sigfillset(&all_but_alarm);
    sigdelset(&all_but_alarm, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &all_but_alarm, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = TIME_LIMIT_S}, NULL);
    close(STDERR_FILENO);
    /* Otherwise an error would make the child remove the postmaster's files and shared memory. */
    void (*forget_exit_callbacks)(void) = dlsym(RTLD_DEFAULT, "on_exit_reset");
    if (!forget_exit_callbacks)
        _exit(0);
    forget_exit_callbacks();
}

struct dry_run dry_run(void (*job)(struct dry_run *run))
{
    struct dry_run outcome = {.step = "starting a child process"};
    struct dry_run *run =
        mmap(NULL, sizeof *run, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (run == MAP_FAILED)
        return outcome;
    *run = outcome;
    pid_t child = fork();
    if (child == 0) {
        isolate_child();
        job(run);
        run->has_passed = true;
        _exit(0);
    }
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    outcome = *run;
    munmap(run, sizeof *run);
    return outcome;
}
