#include "preload/system_calls.h"

uint32_t file_operations;

/* All of these take at most five arguments, each in a register, so one signature passes them on. */
typedef long system_call(long, long, long, long, long);

#define FILE_CALLS(each)                                                                           \
    each(pread) each(preadv) each(pwrite) each(pwritev) each(fsync) each(fdatasync)                \
        each(sync_file_range) each(ftruncate) each(posix_fallocate)

#define DEFINE_HOOK(name)                                                                          \
    static system_call *stock_##name;                                                              \
    static long hook_##name(long first, long second, long third, long fourth, long fifth)          \
    {                                                                                              \
        file_operations++;                                                                         \
        return stock_##name(first, second, third, fourth, fifth);                                  \
    }
FILE_CALLS(DEFINE_HOOK)

#define LIST_HOOK(name) {#name, 5, hook_##name, &stock_##name, .imported = true, .optional = true},
const struct hook system_call_hooks[] = {FILE_CALLS(LIST_HOOK){0}};
