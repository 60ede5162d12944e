/* Patches each example where it lies, and runs it. Prints a line for each, and fails if one did. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/patch.h"
#include "cpu.h"
#include "tests/cpus/examples.h"

#define HOOK_MARK 1000
#define LARGEST_PAGE 65536
#define ALL_RIGHTS (PROT_READ | PROT_WRITE | PROT_EXEC)

/* Beyond the reach of a conditional branch, as it is in a server. */
#define STUB_DISTANCE (2 << 20)

typedef int subject(int);

static struct entry_patch patch;
static const char *hook_caller;

static int hook(int argument)
{
    hook_caller = CPU_HOOK_CALLER();
    return ((subject *)patch.original)(argument) + HOOK_MARK;
}

static __attribute__((noinline)) int call_from_outside(const struct example *example, int argument)
{
    volatile int result = ((subject *)example->start)(argument);
    return result;
}

static const char *check(const struct example *example, uint8_t *stub)
{
    static const int arguments[] = {-5, 0, 5};
    uint8_t code[256];
    size_t size = example->end - example->start;
    memcpy(code, example->start, size);
    struct machine_function function = {example->start, code, size, 1};
    const char *refusal = patch_plan(&function, (struct diversion){.hook = hook}, stub, &patch);
    if (!example->is_movable)
        return refusal ? NULL : "it was not refused";
    if (refusal)
        return refusal;

    int expected[3];
    for (int i = 0; i < 3; i++)
        expected[i] = call_from_outside(example, arguments[i]) + HOOK_MARK;
    memcpy(example->start + patch.offset, patch.bytes, patch.length);
    __builtin___clear_cache((char *)example->start, (char *)example->end);
    __builtin___clear_cache((char *)stub, (char *)stub + PATCH_STUB_BYTES);
    for (int i = 0; i < 3; i++)
        if (call_from_inside(example, arguments[i]) != expected[i] ||
            call_from_outside(example, arguments[i]) != expected[i])
            return "it gives another result";
    return (uintptr_t)hook_caller - (uintptr_t)call_from_outside < 256 ? NULL
                                                                       : "its caller is wrong";
}

int main(void)
{
    uint8_t *code = (uint8_t *)((uintptr_t)__start_examples->start & -LARGEST_PAGE);
    uint8_t *stubs = mmap(code - STUB_DISTANCE, LARGEST_PAGE, ALL_RIGHTS,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (stubs == MAP_FAILED || mprotect(code, (size_t)2 * LARGEST_PAGE, ALL_RIGHTS) != 0)
        return 2;
    int failures = 0;
    for (const struct example *example = __start_examples; example < __stop_examples; example++) {
        const char *failure = check(example, stubs += PATCH_STUB_BYTES);
        printf("%s: %s\n", example->name, failure ?: example->is_movable ? "moved" : "refused");
        failures += failure != NULL;
    }
    return failures > 0;
}
