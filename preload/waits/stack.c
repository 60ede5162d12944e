#include "preload/waits/stack.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "preload/abi/hash.h"
#include "preload/process.h"
#include "preload/waits/names.h"

#define HOOK_FRAME_LIMIT 12

/* Unwinding may take one part in this many of a process's time, after a first allowance. */
#define UNWIND_TIME_SHARE 20
#define UNWIND_ALLOWANCE_NS 10000000
/* Anything longer was a preemption, not the unwinder. */
#define LONGEST_UNWIND_NS 250000

/* A stack that was seen before is hardly slower to take than the clock, so it is seldom timed. */
#define SEEN_STACKS 256
#define REPEATS_PER_TIMING 16

static int (*unwind)(void **frames, int limit);

static struct module program_module, own_module;

static inline uint64_t frame_in(const struct module *module, const void *address)
{
    return (uint64_t)module->id << FRAME_MODULE_SHIFT | ((uintptr_t)address - module->load_bias);
}

/* The frames run from the call's site outwards. */
static void fill(struct raw_stack *stack, const void *function, void *const *frames, int count,
                 bool truncated)
{
    const struct module program = program_module;
    /* Readers subtract 1 from each return address, so the function's own address gets 1 added. */
    uint64_t frame = stack->frames[0] = frame_in(&program, (const char *)function + 1);
    uint64_t hash = frame + truncated;
    size_t depth = 1;
    for (int next = 0; next < count && depth < STACK_DEPTH_LIMIT; next++) {
        const void *address = frames[next];
        if (module_contains(&program, address)) {
            frame = frame_in(&program, address);
        } else if (module_contains(&own_module, address) && next > 0) {
            continue;
        } else {
            const struct module *module = module_of(address);
            frame = module && module->id ? frame_in(module, address) : 0;
        }
        stack->frames[depth++] = frame;
        /* No multiplication depends on the last frame's hash, so the CPU can overlap them. */
        hash = (hash << 7 | hash >> 57) + hash_word(depth, frame);
    }
    stack->depth = depth;
    stack->truncated = truncated;
    stack->hash = hash_word(hash, depth) | 1;
}

void stack_take_site(struct raw_stack *stack, struct call call)
{
    fill(stack, call.function, (void *const *)&call.site, 1, true);
}

/* Unwinds past our own frames, and then at most `depth` more. */
static bool take_frames(struct raw_stack *stack, struct call call, int depth)
{
    void *frames[HOOK_FRAME_LIMIT + STACK_DEPTH_LIMIT];
    int caller_errno = errno;
    errno = 0; /* libunwind retries for as long as it finds EINTR here */
    int count = unwind(frames, HOOK_FRAME_LIMIT + depth), site = 0;
    /* On aarch64, some releases of libunwind give one less than the return address. */
    for (int i = 0; CPU_INSTRUCTION_ALIGNMENT > 1 && i < count; i++)
        frames[i] = (char *)frames[i] + -(uintptr_t)frames[i] % CPU_INSTRUCTION_ALIGNMENT;
    while (site < count && frames[site] != call.site)
        site++;
    if (site < count && depth)
        fill(stack, call.function, frames + site, count - site, count - site >= STACK_DEPTH_LIMIT);
    else
        stack_take_site(stack, call);
    errno = caller_errno;
    return site < count;
}

bool stack_take(struct raw_stack *stack, struct call call, bool may_have_returned, uint64_t *now)
{
    /* Each unwinding moves this time forward. While it is too far in the future, we do none. */
    static uint64_t budget_used_until_ns;
    static uint32_t seen_hashes[SEEN_STACKS], repeats;
    uint64_t before = *now;
    if (budget_used_until_ns > before + (uint64_t)UNWIND_ALLOWANCE_NS * UNWIND_TIME_SHARE) {
        if (may_have_returned)
            return take_frames(stack, call, 0);
        stack_take_site(stack, call);
        return true;
    }
    bool is_in_call = take_frames(stack, call, STACK_DEPTH_LIMIT);

    uint32_t *seen = &seen_hashes[(stack->hash >> 32) % SEEN_STACKS];
    bool is_repeat = *seen == (uint32_t)stack->hash;
    *seen = stack->hash;
    if (is_repeat && ++repeats % REPEATS_PER_TIMING != 0)
        return is_in_call;
    *now = now_ns();
    uint64_t spent = *now - before < LONGEST_UNWIND_NS ? *now - before : LONGEST_UNWIND_NS;
    budget_used_until_ns = (budget_used_until_ns > before ? budget_used_until_ns : before) +
                           spent * (is_repeat ? REPEATS_PER_TIMING : 1) * UNWIND_TIME_SHARE;
    return is_in_call;
}

const char *stack_start(void)
{
#ifdef CPU_BACKTRACE
    unwind = CPU_BACKTRACE;
#else
    /* In the global scope, libunwind would take C++ exceptions over from libgcc. */
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    unwind = library ? dlsym(library, "unw_backtrace") : NULL;
    if (!unwind)
        return reason("cannot load the unwinder: %s", dlerror());
#endif

    const struct module *program = module_of(postgres.finish_spin_delay);
    const struct module *own = module_of(stack_start);
    if (!program || !own)
        return "cannot find the program among the loaded files";
    program_module = *program;
    own_module = *own;
    return NULL;
}

void stack_warm_up(void)
{
    void *frames[HOOK_FRAME_LIMIT];
    unwind(frames, HOOK_FRAME_LIMIT);
}

/*
 * Up to 1.7, libunwind asks mincore whether an address is mapped, and systemd's filter
 * @system-service kills for that call. We answer yes without asking the kernel. This is safe,
 * because libunwind then also checks that it can copy the address into a pipe.
 */
static int hook_mincore(void *start, size_t bytes, unsigned char *is_resident)
{
    (void)start;
    memset(is_resident, 1, (bytes + getpagesize() - 1) / getpagesize());
    return 0;
}

const struct hook stack_hooks[] = {
    {"mincore", 3, hook_mincore, .imported = true, .importer = (void **)&unwind, .optional = true},
    {0},
};
