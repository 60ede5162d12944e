/* Ids in the segment's name tables, remembered by each process. Safe under any lock. */
#pragma once

#include "preload/patch/install.h"
#include "preload/process.h"

uint16_t name_intern(struct name_table *table, uint64_t tag, const char *text);

extern const struct hook name_hooks[];

/* Called in each process that loads the library, before any lock is named. */
void names_prepare(void);

/* Names PostgreSQL's own tranches, once for all the processes to come. */
void names_start(void);

uint16_t name_tranche(uint16_t tranche);

static inline uint16_t lwlock_id(const struct lwlock *lock)
{
    uint16_t id = self.gate.lock_ids[lock->tranche];
    return id ? id : name_tranche(lock->tranche);
}

uint16_t spinlock_id(const char *function, const char *file, int line);

/* The id of this process's backend type, which this also writes to the slot. */
uint16_t backend_type_id(void);

/* The program, or one of its libraries. */
struct module {
    uintptr_t start, bytes, load_bias;
    uint16_t id;
};

static inline bool module_contains(const struct module *module, const void *address)
{
    return (uintptr_t)address - module->start < module->bytes;
}

/* NULL if the address is in none. */
const struct module *module_of(const void *address);
