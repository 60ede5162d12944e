/*
 * Each sample stands for the acquisitions since the one before. The gap widens while a lock is busy
 * and narrows while it is not, so a hot lock costs next to nothing and a rare one is still seen.
 */
#include "preload/waits/hold_time.h"

#include "preload/abi/hash.h"

#define IO_SCORE_MEMORY 6 /* in samples */
#define WIDEST_GAP_LOG2 12
#define SAMPLE_INTERVAL_NS 10000000
#define STALE_NS 200000000

struct hold_sample hold_sample;
uint32_t file_operations;

void hold_sample_begin(const void *lock, uint16_t id)
{
    struct hold_totals *totals = &self.slot->locks[id].holds;
    uint64_t now = now_ns();
    process_check_deadline(now);
    uint32_t weight = totals->pid == self.pid ? totals->gap + 1 : 1;
    totals->pid = self.pid;
    uint32_t gap_log2 = totals->gap_log2 % (WIDEST_GAP_LOG2 + 1);
    if (now - totals->sampled_at_ns < SAMPLE_INTERVAL_NS)
        gap_log2 += gap_log2 < WIDEST_GAP_LOG2;
    else if (now - totals->sampled_at_ns < STALE_NS)
        gap_log2 -= gap_log2 > 0;
    else
        gap_log2 = 0;
    totals->sampled_at_ns = now;
    totals->gap_log2 = gap_log2;
    totals->gap = hash_word(self.pid, now) % (1u << gap_log2);
    BUMP(self.gate.held->acquisitions[id], ((uint64_t)totals->gap << COUNTDOWN_SHIFT) + 1);

    /* Timing this hold would lengthen the one that is being timed. */
    if (hold_sample.lock)
        return;
    hold_sample = (struct hold_sample){lock, id, weight, file_operations, now};
    self.gate.divert_release = true;
}

void hold_sample_end(void)
{
    struct hold_totals *totals = &self.slot->locks[hold_sample.id].holds;
    BUMP(totals->weighted_ns, (now_ns() - hold_sample.start_ns) * hold_sample.weight);
    BUMP(totals->weight, hold_sample.weight);
    int score = file_operations == hold_sample.file_operations ? 0 : UINT8_MAX;
    totals->io_score += (score - totals->io_score) / IO_SCORE_MEMORY;
    hold_sample.lock = NULL;
}

void holds_forget(void)
{
    hold_sample.lock = NULL;
    for (size_t id = 0; id < NAME_LIMIT; id++)
        if (PEEK(self.gate.held->acquisitions[id]) > ACQUISITION)
            POKE(self.gate.held->acquisitions[id],
                 PEEK(self.gate.held->acquisitions[id]) & ACQUISITION);
}
