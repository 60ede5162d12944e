/*
 * Preloaded under every server that times a wait. A real sleep takes several microseconds and
 * varies by more than what is being measured, so the benchmark puts its own function in its place.
 */
#include <dlfcn.h>
#include <semaphore.h>

void (*bench_instead_of_sleep)(void);

int sem_wait(sem_t *semaphore)
{
    static int (*real_sem_wait)(sem_t *);
    if (bench_instead_of_sleep) {
        bench_instead_of_sleep();
        return 0;
    }
    if (!real_sem_wait)
        real_sem_wait = dlsym(RTLD_NEXT, "sem_wait");
    return real_sem_wait(semaphore);
}
