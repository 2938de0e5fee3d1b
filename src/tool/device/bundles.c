// Sorts the pieces by kind and by the hash of their key. Each kind is then split at the hash's
// highest bit, and each half at the next, until every part is within the limit.
#include "device/bundles.h"

#include "base/text.h"

#include <string.h>
#include <xxhash.h>

typedef struct {
    const BundlePiece *piece;
    uint64_t hash;
    size_t *first; // where to put the index of its bundle's first piece
    size_t index;
} Member;

static int compare_members(const void *left, const void *right) {
    const Member *a = left, *b = right;
    int order = strcmp(a->piece->kind, b->piece->kind);
    return order ? order : ORDER(a->hash, b->hash);
}

// The members are sorted, and agree in the bits above this one.
static void split(const Member *members, size_t count, uint64_t bit, uint64_t weight_limit) {
    uint64_t weight = 0;
    size_t first = SIZE_MAX, low = 0;
    for (size_t i = 0; i < count; i++) {
        weight += members[i].piece->weight;
        first = members[i].index < first ? members[i].index : first;
        low += !(members[i].hash & bit);
    }
    if (weight <= weight_limit) {
        for (size_t i = 0; i < count; i++)
            *members[i].first = first;
    } else if (bit) { // otherwise their keys are the same, and each stays alone
        split(members, low, bit >> 1, weight_limit);
        split(members + low, count - low, bit >> 1, weight_limit);
    }
}

size_t *bundles_find(Arena *arena, const BundlePiece *pieces, size_t count, uint64_t weight_limit,
                     size_t *bundle_count) {
    SCOPED_ARENA(temporary);
    size_t *numbers = arena_array(arena, size_t, count);
    VEC(Member) members = {0};
    for (size_t i = 0; i < count; i++) {
        numbers[i] = i;
        // A heavy piece is worth a start of its own, and would only break up the others.
        if (pieces[i].kind && pieces[i].weight <= weight_limit / 2)
            vec_push(&temporary, &members,
                     (Member){&pieces[i], XXH3_64bits(pieces[i].key.data, pieces[i].key.size),
                              &numbers[i], i});
    }
    vec_sort(&members, compare_members);
    for (size_t start = 0, end = 0; start < members.count; start = end) {
        while (end < members.count &&
               text_equal(members.items[end].piece->kind, members.items[start].piece->kind))
            end++;
        split(&members.items[start], end - start, (uint64_t)1 << 63, weight_limit);
    }
    *bundle_count = 0;
    for (size_t i = 0; i < count; i++)
        numbers[i] = numbers[i] == i ? (*bundle_count)++ : numbers[numbers[i]];
    return numbers;
}
