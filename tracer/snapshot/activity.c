/*
 * A slot shows the wait event of the system call that its process is in. With none, the process
 * seems to be on a CPU, but it may be stopped, or asleep in a call that has no hook. The kernel
 * knows. Asking it at every sample would cost too much, so we ask only about a process that has
 * taken no LWLock for a while.
 */
#include "tracer/snapshot/activity.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/units.h"

#define STATE_CHECK_INTERVAL_NS (100 * NS_PER_MS)
#define IDLE ACTIVITY_CLASSES

struct activity_sampler {
    const struct live *live;
    int proc; /* the /proc that has the server's own pids, or -1 */
    struct sampled_process {
        pid_t pid;
        char state;        /* as ps shows it */
        uint64_t held_top; /* changes with every LWLock that is taken or released */
        uint64_t check_ns; /* when to ask the kernel, if held_top is still the same */
    } processes[SLOT_LIMIT];
};

/* 'X' if it has ended. */
static char read_state(const struct activity_sampler *sampler, pid_t pid)
{
    char path[32], text[128] = "";
    snprintf(path, sizeof path, "%d/stat", pid);
    int file = openat(sampler->proc, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    bool is_read = read(file, text, sizeof text - 1) > 0;
    close(file);
    const char *name_end = is_read ? strrchr(text, ')') : NULL;
    return name_end && name_end[1] ? name_end[2] : 'X';
}

struct activity_sampler *activity_sampler_new(const struct live *live)
{
    struct activity_sampler *sampler = g_new0(struct activity_sampler, 1);
    sampler->live = live;
    sampler->proc = server_open_proc(&live->server);
    return sampler;
}

void activity_sampler_free(struct activity_sampler *sampler)
{
    close(sampler->proc);
    g_free(sampler);
}

static char kernel_state(struct activity_sampler *sampler, uint32_t index, pid_t pid, uint64_t now)
{
    struct sampled_process *process = &sampler->processes[index];
    uint64_t held_top = PEEK(sampler->live->segment->spaces[index].slot.held.top);
    bool is_first_sample = !process->pid;
    if (process->pid != pid || process->held_top != held_top)
        *process = (struct sampled_process){pid, 'R', held_top, now + STATE_CHECK_INTERVAL_NS};
    if (sampler->proc >= 0 && (is_first_sample || now >= process->check_ns)) {
        process->state = read_state(sampler, pid);
        process->check_ns = now + STATE_CHECK_INTERVAL_NS;
    }
    return process->state;
}

static bool has_type(const struct live *live, const struct slot *slot, const char *type)
{
    const struct name *name = &live->segment->labels.names[PEEK(slot->backend_type) % NAME_LIMIT];
    return strncmp(name->text, type, sizeof name->text) == 0;
}

/* Some processes are `active` in pg_stat_activity for as long as they live. */
static bool waits_for_work(const struct live *live, const struct slot *slot, uint8_t class)
{
    if (class == CLASS_CLIENT)
        return has_type(live, slot, "walsender");
    return class == CLASS_EXTENSION && !has_type(live, slot, "client backend") &&
           !has_type(live, slot, "parallel worker");
}

static enum activity_class classify(struct activity_sampler *sampler, uint32_t index, pid_t pid,
                                    uint64_t now)
{
    const struct live *live = sampler->live;
    const struct slot *slot = &live->segment->spaces[index].slot;
    uint32_t lock = slot->wait.context.lock;
    if (slot->wait.state == WAIT_OPEN && lock < NAME_LIMIT)
        return wait_kinds[lock_kind_of(live->segment, lock)].activity;
    uint8_t state = PEEK(slot->session_state), class = PEEK(slot->wait_class);
    if (state == SESSION_IDLE || class == CLASS_ACTIVITY || waits_for_work(live, slot, class))
        return IDLE;
    if (class == CLASS_LWLOCK || class == CLASS_LOCK)
        return class == CLASS_LWLOCK ? ACTIVITY_LWLOCK : ACTIVITY_LOCK;
    /* A background process never says that it is idle: any other sleep means that. */
    enum activity_class asleep = state == SESSION_RUNNING ? ACTIVITY_OTHER : IDLE;
    if (class != CLASS_NONE && class != CLASS_IO)
        return asleep;
    switch (kernel_state(sampler, index, pid, now)) {
    case 'T':
    case 't':
        return ACTIVITY_OTHER;
    case 'X':
    case 'Z':
        return IDLE;
    case 'D':
        return ACTIVITY_IO;
    case 'S':
        return class == CLASS_IO ? ACTIVITY_IO : asleep;
    default:
        return class == CLASS_IO ? ACTIVITY_IO : ACTIVITY_CPU;
    }
}

void activity_sample(struct activity_sampler *sampler, uint64_t weight_ns,
                     uint64_t ns[ACTIVITY_CLASSES])
{
    const struct live *live = sampler->live;
    /* There, idle sessions cannot be told from busy ones. */
    if (PEEK(live->segment->blind_spots) & BLIND_UNKNOWN_VERSION)
        return;
    uint64_t now = now_ns();
    for (uint32_t index = 0, slots = live_slots(live); index < slots; index++) {
        pid_t pid = PEEK(live->segment->owners[index]);
        enum activity_class class = pid ? classify(sampler, index, pid, now) : IDLE;
        if (class != IDLE)
            ns[class] += weight_ns;
    }
}
