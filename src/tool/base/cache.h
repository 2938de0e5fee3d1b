// Results of child programs, kept under a hash of all that they depend on.
//
// Many links, on many machines, may share the folder. It takes no locks: an entry appears whole by
// a rename, and carries a checksum, so anything else that is found there is only a miss.
#pragma once

#include "base/bytes.h"
#include "base/diag.h"

typedef struct {
    uint64_t low, high;
} CacheKey;

// A key starts as {0}. The order of its parts matters, and so do their boundaries.
void cache_key_add(CacheKey *key, Bytes part);
void cache_key_add_text(CacheKey *key, const char *text);
// A program or library that is too large to read each time: its size and the time of its making.
void cache_key_add_tool(CacheKey *key, const char *path);

typedef struct {
    const char *folder; // null if there is no cache
    uint64_t size_limit;
} Cache;

// Reads FATWELD_CACHE_DIR and FATWELD_CACHE_SIZE.
bool cache_open(Arena *arena, Cache *cache, Diag *diag);

bool cache_get(Arena *arena, const Cache *cache, CacheKey key, Bytes *value);
// A failure is a warning: the link does not need the cache.
void cache_put(const Cache *cache, CacheKey key, Bytes value, Diag *diag);
