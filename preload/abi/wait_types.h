/* What describes a wait, both in a slot and in the records of a ring. */
#pragma once

#include <stdint.h>

#define QUERY_BYTES 1023
#define STACK_DEPTH_LIMIT 128

/* A wait that sleeps or lasts this long is an event of its own. Shorter ones are sampled. */
#define LONG_WAIT_NS 20000

/* A module's fingerprint is the hash of this much of its start: ELF headers and build id. */
#define FINGERPRINT_BYTES 1024

/* A frame has a module's id in its top bits, and an address in that file. 0 is unknown code. */
#define FRAME_MODULE_SHIFT 48

struct raw_stack {
    uint64_t hash;
    uint16_t depth;
    uint8_t truncated;
    uint64_t frames[STACK_DEPTH_LIMIT];
};

/* PostgreSQL's BufferTag and LOCKTAG. */
struct buffer_tag {
    uint32_t tablespace, database, file, fork, block;
};
struct lock_tag {
    uint32_t fields[3];
    uint16_t last_field;
    uint8_t type, method;
};

enum target_type { TARGET_PLAIN, TARGET_BUFFER, TARGET_LOCK_TAG };

/* Which one of the locks of its name a wait is for, and what that lock guards. */
struct wait_target {
    uint64_t address;               /* 0 for a spin on a buffer header or wait list */
    uint16_t partition, partitions; /* if the lock is in an array */
    union {
        struct buffer_tag buffer;
        struct lock_tag lock_tag;
    };
    uint64_t type; /* enum target_type */
};

/* What repeats from one wait to the next. Compared and hashed as bytes, so it has no padding. */
struct wait_context {
    uint64_t stack, query; /* hashes of a stack and a query that were sent earlier, or 0 */
    uint64_t query_id;
    uint32_t pid, database;
    uint16_t lock, backend_type, mode, strategy;
    struct wait_target target;
};

struct wait_times {
    uint64_t start_ns, wait_ns, sleep_ns;
    /* For an LWLock: from a wake-up until the process ran, in total and for the last one. */
    uint64_t woken_ns, last_woken_ns;
    uint32_t wakeups;
    uint32_t was_queued;
};

struct query {
    uint64_t hash;
    uint8_t is_raw;
    char text[QUERY_BYTES];
};
