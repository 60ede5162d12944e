#include "preload/postgres.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/patch/executable.h"
#include "preload/process.h"

#define WAIT_CLASS_LWLOCK 0x01000000
#define BUFFER_DESCRIPTOR_BYTES 64
#define WORKER_NAME_BYTES 96

struct postgres postgres;

struct background_worker {
    char name[WORKER_NAME_BYTES], type[WORKER_NAME_BYTES];
};

static const char *(*lwlock_identifier)(uint32_t wait_class, uint16_t tranche);
static const char *(*backend_type_description)(int type);
static const int *my_backend_type;
static struct background_worker **my_worker;

static const char *const *buffer_descriptors, *const *my_proc;
static const int *buffer_count;
static const uint32_t *const *my_wait_event;
static uint64_t (*my_query_id)(void);

enum role postgres_role(int argc, char **argv)
{
    const bool *is_running = dlsym(RTLD_DEFAULT, "IsPostmasterEnvironment");
    const bool *is_child = is_running ? dlsym(RTLD_DEFAULT, "IsUnderPostmaster") : NULL;
    if (!is_child)
        return ROLE_NONE;
    if (*is_running)
        return *is_child ? ROLE_CHILD : ROLE_POSTMASTER;

    /* pg_ctl and initdb run the binary in these ways, and read what it prints. */
    static const char *const other_jobs[] = {"-V",       "--version", "-?",
                                             "--help",   "-C",        "--boot",
                                             "--single", "--check",   "--describe-config"};
    for (size_t i = 0; argc > 1 && i < sizeof other_jobs / sizeof *other_jobs; i++)
        if (strncmp(argv[1], other_jobs[i], strlen(other_jobs[i])) == 0)
            return ROLE_NONE;
    return ROLE_NEW_SERVER;
}

/* For a running server, `attach` has checked its option before it loaded the library. */
static bool allows_unknown_version(enum role role)
{
    static const char *const yeses[] = {"1", "on", "yes", "true"};
    const char *answer = getenv(ALLOW_UNKNOWN_VARIABLE);
    for (size_t i = 0; answer && i < sizeof yeses / sizeof *yeses; i++)
        if (strcasecmp(answer, yeses[i]) == 0)
            return true;
    return role != ROLE_NEW_SERVER;
}

static const char *find_symbols(void)
{
    const struct {
        const char *name;
        void *destination;
        bool is_optional;
    } symbols[] = {
        {"finish_spin_delay", &postgres.finish_spin_delay, false},
        {"LWLockHeldByMe", &postgres.holds_lwlock, false},
        {"ShmemAddrIsValid", &postgres.is_shared_memory, false},
        {"LockTagHashCode", &postgres.lock_tag_hash, false},
        {"MyDatabaseId", &postgres.database, false},
        {"debug_query_string", &postgres.statement, false},
        {"GetLWLockIdentifier", &lwlock_identifier, false},
        {"GetBackendTypeDesc", &backend_type_description, false},
        {"MyBackendType", &my_backend_type, false},
        {"MyBgworkerEntry", &my_worker, false},
        {"MyProc", &my_proc, false},
        {"BufferDescriptors", &buffer_descriptors, false},
        {"NBuffers", &buffer_count, false},
        {"my_wait_event_info", &my_wait_event, postgres.version.wait_event_offset != 0},
        {"pgstat_get_my_query_id", &my_query_id, !postgres.version.has_query_id},
    };
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *address = dlsym(RTLD_DEFAULT, symbols[i].name);
        if (!address && !symbols[i].is_optional)
            return reason("the binary does not export %s", symbols[i].name);
        memcpy(symbols[i].destination, &address, sizeof address);
    }
    return NULL;
}

const char *postgres_resolve(enum role role)
{
    const char *version = executable_text_after(VERSION_PREFIX);
    if (!version)
        return "the binary does not say which PostgreSQL it is";
    snprintf(postgres.version_text, sizeof postgres.version_text, "%.*s",
             (int)strcspn(version, "\n"), version);
    postgres.version = *version_find(version);
    if (postgres.version.is_unknown && !allows_unknown_version(role))
        return reason("PostgreSQL %s is not supported, only %d to %d; to use what passes a "
                      "self-check, start it with `pg_lockscope run --" ALLOW_UNKNOWN_OPTION
                      "` or " ALLOW_UNKNOWN_VARIABLE "=1",
                      postgres.version_text, OLDEST_MAJOR, NEWEST_MAJOR);
    return find_symbols();
}

const char *postgres_tranche_name(uint16_t tranche)
{
    const char *name = lwlock_identifier(WAIT_CLASS_LWLOCK, tranche);
    return name ? name : "extension";
}

const struct buffer_tag *postgres_buffer_of(const struct lwlock *lock)
{
    size_t index = ((uintptr_t)lock - (uintptr_t)*buffer_descriptors) / BUFFER_DESCRIPTOR_BYTES;
    if (!*buffer_descriptors || index >= (size_t)*buffer_count)
        return NULL;
    return (const struct buffer_tag *)(*buffer_descriptors + index * BUFFER_DESCRIPTOR_BYTES);
}

bool postgres_state_is_running(int state)
{
    int fast_path_state = postgres.version.running_state + 2;
    return state == postgres.version.running_state || state == fast_path_state;
}

uint32_t postgres_wait_event(void)
{
    if (my_wait_event)
        return **my_wait_event;
    return *my_proc ? *(const uint32_t *)(*my_proc + postgres.version.wait_event_offset) : 0;
}

uint64_t postgres_query_id(void)
{
    return my_query_id ? my_query_id() : 0;
}

int postgres_backend_type(void)
{
    return *my_backend_type * 2 + (*my_worker != NULL);
}

const char *postgres_backend_type_name(void)
{
    if (*my_worker && !postgres.version.is_unknown)
        return (*my_worker)->type;
    return *my_backend_type ? backend_type_description(*my_backend_type) : "postmaster";
}
