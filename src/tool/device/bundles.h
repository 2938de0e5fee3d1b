// Gathers small pieces of work into bundles, since starting LLVM or ptxas costs more than most.
//
// The pieces are split by the bits of their keys until each part is light enough. So adding,
// dropping or changing one piece leaves the other bundles as they were, and in the cache.
#pragma once

#include "base/bytes.h"

typedef struct {
    const char *kind; // only pieces of one kind share a bundle; null for one that must be alone
    Bytes key;
    uint64_t weight;
} BundlePiece;

// Gives each piece the number of its bundle. They are numbered from 0, in order of first
// appearance.
size_t *bundles_find(Arena *arena, const BundlePiece *pieces, size_t count, uint64_t weight_limit,
                     size_t *bundle_count);
