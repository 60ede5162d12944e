#include "preload/adaptive.h"

#include <sched.h>

#include "cpu.h"
#include "preload/wait.h"

bool adaptive_acquire(const struct contest *contest)
{
    for (int round = 0; round < 8; round++) {
        for (int turn = 0; turn < 8 << round; turn++)
            cpu_pause();
        wait_step();
        if (contest->attempt(contest->lock, contest->mode))
            return true;
    }
    return false;
}
