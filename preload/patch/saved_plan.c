#include "preload/patch/saved_plan.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "preload/abi/hash.h"
#include "preload/process.h"

#define FILE_NAME SEGMENT_NAME "-handover"
#define SEALS (F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

struct saved_plan saved_plan;
static int file = -1;

static uint64_t own_fingerprint(void)
{
    return hash_bytes(0, library_start, FINGERPRINT_BYTES);
}

const char *saved_plan_write(void)
{
    saved_plan.library = own_fingerprint();
    saved_plan.held_lwlocks = held_lwlocks;
    saved_plan.exclusive_bit = postgres.version.exclusive_bit;
    file = memfd_make(FILE_NAME);
    if (file >= 0 && write(file, &saved_plan, sizeof saved_plan) == sizeof saved_plan &&
        fcntl(file, F_ADD_SEALS, SEALS) == 0)
        return NULL;
    return reason("cannot save the patches for the server's other processes: %s", strerror(errno));
}

const char *saved_plan_read(void)
{
    int theirs = memfd_of_parent(FILE_NAME, O_RDONLY);
    bool is_whole =
        theirs >= 0 && read(theirs, &saved_plan, sizeof saved_plan) == sizeof saved_plan;
    close(theirs);
    if (!is_whole || saved_plan.library != own_fingerprint())
        return "the postmaster has loaded a different build of the library";
    held_lwlocks = saved_plan.held_lwlocks;
    return NULL;
}

void saved_plan_close(void)
{
    if (file >= 0)
        close(file);
    file = -1;
}
