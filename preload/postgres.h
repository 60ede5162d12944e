/* All that the library knows of PostgreSQL's insides. abi/versions.h has what varies. */
#pragma once

#include "cpu.h"
#include "preload/abi/segment.h"
#include "preload/abi/versions.h"

struct lwlock {
    uint16_t tranche;
    _Atomic uint32_t state;
    _Atomic int32_t first_waiter, last_waiter;
};

/* SpinDelayStatus */
struct spin_status {
    int spins, delays, delay_us;
    const char *file;
    int line;
    const char *function;
};

extern struct postgres {
    char version_text[64];
    struct postgres_version version;

    void (*finish_spin_delay)(struct spin_status *);
    bool (*holds_lwlock)(struct lwlock *);
    bool (*is_shared_memory)(const void *);
    uint32_t (*lock_tag_hash)(const struct lock_tag *);
    const uint32_t *database;
    const char *const *statement;
} postgres;

/* What this process is, as the library is loaded. */
enum role { ROLE_NONE, ROLE_NEW_SERVER, ROLE_POSTMASTER, ROLE_CHILD };
enum role postgres_role(int argc, char **argv);

/* Returns NULL, or the reason why this binary is not supported. */
const char *postgres_resolve(enum role role);

const char *postgres_tranche_name(uint16_t tranche);

/* The page that a buffer's content lock guards, which our pin keeps still. NULL for other locks. */
const struct buffer_tag *postgres_buffer_of(const struct lwlock *lock);

/* Whether a state, as reported for pg_stat_activity, is that of running a statement. */
bool postgres_state_is_running(int state);

/* A wait event's top byte is an enum wait_class. For an LWLock, its low half is the tranche. */
#define WAIT_CLASS_SHIFT 24
uint32_t postgres_wait_event(void);

/* 0 if the server computes none. */
uint64_t postgres_query_id(void);

/* The number is cheap to get, and changes whenever the name does. */
int postgres_backend_type(void);
const char *postgres_backend_type_name(void);
