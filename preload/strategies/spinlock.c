#include "preload/hooks/spinlock.h"
#include "preload/strategies/adaptive.h"

static inline __attribute__((always_inline)) int
retry(volatile spin_word *word, struct spin_status status, bool test_first, bool hinted)
{
    while ((test_first && *word) || !cpu_spin_try(word, hinted))
        spin_delay(&status);
    postgres.finish_spin_delay(&status);
    return status.delays;
}

#define NEW_STATUS ((struct spin_status){.file = file, .line = line, .function = function})

static int spin_tas(volatile spin_word *word, const char *file, int line, const char *function)
{
    return retry(word, NEW_STATUS, false, false);
}

static int spin_tas_hint(volatile spin_word *word, const char *file, int line, const char *function)
{
    return retry(word, NEW_STATUS, false, true);
}

static int spin_ttas(volatile spin_word *word, const char *file, int line, const char *function)
{
    return retry(word, NEW_STATUS, true, false);
}

static int spin_ttas_hint(volatile spin_word *word, const char *file, int line,
                          const char *function)
{
    return retry(word, NEW_STATUS, true, true);
}

static bool attempt(void *word, enum lock_mode mode)
{
    (void)mode;
    return !*(volatile spin_word *)word && cpu_spin_try(word, false);
}

static int spin_adaptive(volatile spin_word *word, const char *file, int line, const char *function)
{
    struct busy_lock busy = {(void *)word, MODE_EXCLUSIVE, attempt, FAMILY_SPINLOCK};
    return adaptive_acquire(&busy) ? 0 : retry(word, NEW_STATUS, true, false);
}

spin_strategy *spin_strategies[STRATEGY_COUNT] = {
    [STRATEGY_TAS] = spin_tas,           [STRATEGY_TAS_HINT] = spin_tas_hint,
    [STRATEGY_TTAS] = spin_ttas,         [STRATEGY_TTAS_HINT] = spin_ttas_hint,
    [STRATEGY_ADAPTIVE] = spin_adaptive,
};
