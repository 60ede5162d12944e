/* Noting when checkpoints run, for the timeline. */
#include "preload/hooks/hooks.h"

#include "preload/process.h"

/* CreateCheckPoint returns nothing before PostgreSQL 18; its caller then ignores our result. */
typedef bool checkpoint_function(int flags);
static checkpoint_function *stock_checkpoint, *stock_restartpoint;

static bool is_running_here;

static void note_end(void)
{
    is_running_here = false;
    atomic_store(&self.segment->checkpoint_end_ns, now_ns());
}

static bool run_noted(checkpoint_function *checkpoint, int flags)
{
    is_running_here = true;
    atomic_store(&self.segment->checkpoint_start_ns, now_ns());
    bool result = checkpoint(flags);
    note_end();
    return result;
}

void checkpoint_note_error(void)
{
    if (is_running_here)
        note_end();
}

void checkpoint_note_restart(void)
{
    if (PEEK(self.segment->checkpoint_start_ns) > PEEK(self.segment->checkpoint_end_ns))
        note_end();
}

static bool hook_checkpoint(int flags)
{
    return run_noted(stock_checkpoint, flags);
}

static bool hook_restartpoint(int flags)
{
    return run_noted(stock_restartpoint, flags);
}

const struct hook checkpoint_hooks[] = {
    {"CreateCheckPoint", 1, hook_checkpoint, .original = &stock_checkpoint,
     .needs_known_version = true},
    {"CreateRestartPoint", 1, hook_restartpoint, .original = &stock_restartpoint,
     .needs_known_version = true},
    {0},
};
