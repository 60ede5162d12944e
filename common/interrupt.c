#include "common/interrupt.h"

#include <signal.h>
#include <time.h>

#include "common/units.h"

static volatile sig_atomic_t has_come;

static void note(int signal)
{
    has_come = signal;
}

void interrupt_catch(void)
{
    const struct sigaction action = {.sa_handler = note, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* Under nohup, a hang-up must go on meaning nothing. */
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

bool interrupt_has_come(void)
{
    return has_come;
}

bool interrupt_sleep(uint64_t ns)
{
    if (!has_come)
        nanosleep(&(struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)}, NULL);
    return !has_come;
}
