/* Trying something that may crash, hang or be killed, in a throwaway child process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Shared with the child, which fills it in as it goes. */
struct dry_run {
    const char *step; /* what the child was doing last */
    uint32_t result;
    bool has_passed; /* the job returned */
};

struct dry_run dry_run(void (*job)(struct dry_run *run));
