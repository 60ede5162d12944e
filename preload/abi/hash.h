/* The hash by which processes agree on a name or a stack. Never 0, which marks a free entry. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static inline uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length)
{
    const char *at = bytes;
    uint64_t hash = hash_word(seed, length), word;
    for (; length >= sizeof word; at += sizeof word, length -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_word(hash, word);
    }
    word = 0;
    memcpy(&word, at, length);
    hash = hash_word(hash, word);
    return hash ? hash : 1;
}

/* For structures without padding, or whose padding was cleared. */
static inline bool same_bytes(const void *left, const void *right, size_t length)
{
    return memcmp(left, right, length) == 0;
}
