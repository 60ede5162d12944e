/* Takes a hook off in one session, whose calls then behave as if the compiler had inlined them. */
#include "tests/extension/probe.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "utils/builtins.h"

#define PATCHED_BYTES 32

PG_FUNCTION_INFO_V1(probe_unhook);
Datum probe_unhook(PG_FUNCTION_ARGS)
{
    char *function = dlsym(RTLD_DEFAULT, text_to_cstring(PG_GETARG_TEXT_PP(0)));
    char *page = function - (uintptr_t)function % getpagesize();
    size_t bytes = function + PATCHED_BYTES - page;
    Dl_info program;
    int file = open("/proc/self/exe", O_RDONLY);
    if (!dladdr(function, &program) ||
        mprotect(page, bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0 ||
        pread(file, function, PATCHED_BYTES, function - (char *)program.dli_fbase) != PATCHED_BYTES)
        elog(ERROR, "cannot restore the function: %m");
    close(file);
    __builtin___clear_cache(function, function + PATCHED_BYTES);
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(probe_keep_lock);
Datum probe_keep_lock(PG_FUNCTION_ARGS)
{
    LWLockAcquire(AutoFileLock, LW_SHARED);
    PG_RETURN_VOID();
}
