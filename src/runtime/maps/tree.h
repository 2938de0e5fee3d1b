// An ordered set of ranges. A node is the first field of what it stands for.
#pragma once

#include "runtime/maps/basics.h"

typedef struct Node Node;
struct Node {
    Range range;
    Node *children[2], *neighbours[2];
};

// Ordered by the ranges' ends, and then by their beginnings. Even a search changes it.
typedef struct {
    Node *root;
    Node *last_found; // or null
} Tree;

#pragma GCC visibility push(hidden)

// No two nodes may have the same range.
void fatweld_rt_tree_add(Tree *tree, Node *node);
void fatweld_rt_tree_remove(Tree *tree, Node *node);
// The first node that does not come before this range; or null.
Node *fatweld_rt_tree_from(Tree *tree, Range key);

#pragma GCC visibility pop

// The lowest node that overlaps the range, in a tree whose nodes do not overlap each other.
static inline void *tree_overlap(Tree *tree, Range range) {
    Node *node =
        range_is_empty(range)
            ? NULL
            : fatweld_rt_tree_from(tree, (Range){NULL, (char *)((uintptr_t)range.begin + 1)});
    return node && node->range.begin < range.end ? node : NULL;
}
