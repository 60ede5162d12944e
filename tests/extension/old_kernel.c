/*
 * Preloaded, it makes mmap take MAP_FIXED_NOREPLACE for a hint, as Linux did before 4.17. The first
 * address that is asked for in that way is in use.
 */
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset)
{
    static bool has_occupied;
    if (flags & MAP_FIXED_NOREPLACE && !has_occupied) {
        has_occupied = true;
        syscall(SYS_mmap, address, bytes, PROT_NONE, flags, file, offset);
    }
    return (void *)syscall(SYS_mmap, address, bytes, protection, flags & ~MAP_FIXED_NOREPLACE, file,
                           offset);
}
