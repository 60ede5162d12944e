/* Preloaded, this cuts pg_usleep short, so that a stuck spinlock takes a second and not minutes. */
#include <sys/select.h>
#include <sys/time.h>
#include <time.h>

static const struct timespec moment = {.tv_nsec = 100000};

int nanosleep(const struct timespec *duration, struct timespec *left)
{
    return clock_nanosleep(CLOCK_MONOTONIC, 0, &moment, NULL);
}

/* Before PostgreSQL 16 it sleeps in this. */
int select(int count, fd_set *readable, fd_set *writable, fd_set *failed, struct timeval *timeout)
{
    struct timespec duration = moment;
    if (count > 0 && timeout)
        TIMEVAL_TO_TIMESPEC(timeout, &duration);
    return pselect(count, readable, writable, failed, timeout ? &duration : NULL, NULL);
}
