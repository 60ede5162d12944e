#include "preload/postgres.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/executable.h"
#include "preload/reason.h"

#define OLDEST_MAJOR 13
#define NEWEST_MAJOR 18
#define WAIT_CLASS_LWLOCK 0x01000000
#define WORKER_NAME_BYTES 96

struct postgres postgres;

struct background_worker {
    char name[WORKER_NAME_BYTES], type[WORKER_NAME_BYTES];
};

static const char *(*lwlock_identifier)(uint32_t wait_class, uint16_t tranche);
static const char *(*backend_type_description)(int type);
static const int *my_backend_type;
static struct background_worker **my_worker;

static const struct {
    const char *name;
    void *destination;
} symbols[] = {
    {"finish_spin_delay", &postgres.finish_spin_delay},
    {"LWLockHeldByMe", &postgres.holds_lwlock},
    {"GetLWLockIdentifier", &lwlock_identifier},
    {"GetBackendTypeDesc", &backend_type_description},
    {"MyBackendType", &my_backend_type},
    {"MyBgworkerEntry", &my_worker},
};

bool postgres_is_server(int argc, char **argv)
{
    /* pg_ctl and initdb run the binary in these ways, and read what it prints. */
    static const char *const other_jobs[] = {"-V",       "--version", "-?",
                                             "--help",   "-C",        "--boot",
                                             "--single", "--check",   "--describe-config"};
    for (size_t i = 0; argc > 1 && i < sizeof other_jobs / sizeof *other_jobs; i++)
        if (strncmp(argv[1], other_jobs[i], strlen(other_jobs[i])) == 0)
            return false;
    return dlsym(RTLD_DEFAULT, "PostmasterMain");
}

const char *postgres_resolve(void)
{
    /* The version is in no exported variable, but `postgres -V` prints this constant. */
    const char *version = executable_text_after("postgres (PostgreSQL) ");
    if (!version)
        return "the binary does not say which PostgreSQL it is";
    snprintf(postgres.version, sizeof postgres.version, "%.*s", (int)strcspn(version, "\n"),
             version);
    long major = strtol(version, NULL, 10);
    if (major < OLDEST_MAJOR || major > NEWEST_MAJOR)
        return reason("PostgreSQL %s is not supported, only %d to %d", postgres.version,
                      OLDEST_MAJOR, NEWEST_MAJOR);
    postgres.exclusive_bit = major >= 18 ? 1 << 18 : 1 << 24;

    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *address = dlsym(RTLD_DEFAULT, symbols[i].name);
        if (!address)
            return reason("the binary does not export %s", symbols[i].name);
        memcpy(symbols[i].destination, &address, sizeof address);
    }
    return NULL;
}

const char *postgres_tranche_name(uint16_t tranche)
{
    const char *name = lwlock_identifier(WAIT_CLASS_LWLOCK, tranche);
    return name ? name : "extension";
}

int postgres_backend_type(void)
{
    return *my_backend_type * 2 + (*my_worker != NULL);
}

const char *postgres_backend_type_name(void)
{
    if (*my_worker)
        return (*my_worker)->type;
    return *my_backend_type ? backend_type_description(*my_backend_type) : "postmaster";
}
