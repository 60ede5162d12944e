/* Checks before hooking. They may crash, hang or be killed, so they run in a throwaway child. */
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

/*
 * For an unknown version: tries each lock function that we hook or call on locks of our own, and
 * checks what it does to them. Sets the version's exclusive bit. Returns NULL, or why it failed.
 */
const char *self_check_version(void);
