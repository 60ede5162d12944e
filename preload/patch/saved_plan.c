#include "preload/patch/saved_plan.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "preload/abi/hash.h"
#include "preload/abi/segment.h"
#include "preload/process.h"

#define FILE_NAME SEGMENT_NAME "-handover"
#define SEALS (F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

struct handover handover;
static int file = -1;

static uint64_t own_fingerprint(void)
{
    return hash_bytes(0, library_start, FINGERPRINT_BYTES);
}

const char *handover_leave(void)
{
    handover.library = own_fingerprint();
    handover.held_lwlocks = held_lwlocks;
    handover.exclusive_bit = postgres.version.exclusive_bit;
    file = memfd_make(FILE_NAME);
    if (file >= 0 && write(file, &handover, sizeof handover) == sizeof handover &&
        fcntl(file, F_ADD_SEALS, SEALS) == 0)
        return NULL;
    return reason("cannot leave the patches for the other processes: %s", strerror(errno));
}

const char *handover_inherit(void)
{
    int theirs = memfd_of_parent(FILE_NAME, O_RDONLY);
    bool is_whole = theirs >= 0 && read(theirs, &handover, sizeof handover) == sizeof handover;
    close(theirs);
    if (!is_whole || handover.library != own_fingerprint())
        return "its postmaster has another build of the library";
    held_lwlocks = handover.held_lwlocks;
    return NULL;
}

void handover_forget(void)
{
    if (file >= 0)
        close(file);
    file = -1;
}
