// A splay tree. Objects are mostly visited in the order of their addresses, and then each step
// takes constant time, however many there are.
#include "runtime/maps/tree.h"

enum {
    BEFORE,
    AFTER,
};

static int side_of(Range key, const Node *node) {
    return key.end != node->range.end ? key.end > node->range.end : key.begin > node->range.begin;
}

// Returns the new root: the node with this key, or else one of its two neighbours.
static Node *splay(Node *node, Range key) {
    Node *halves[2] = {NULL, NULL}, **ends[2] = {&halves[BEFORE], &halves[AFTER]};
    while (!range_equals(key, node->range)) {
        int side = side_of(key, node);
        Node *child = node->children[side];
        if (child && !range_equals(key, child->range) && side_of(key, child) == side) {
            node->children[side] = child->children[!side];
            child->children[!side] = node;
            node = child;
            child = node->children[side];
        }
        if (!child)
            break;
        *ends[!side] = node;
        ends[!side] = &node->children[side];
        node = child;
    }
    *ends[BEFORE] = node->children[BEFORE];
    *ends[AFTER] = node->children[AFTER];
    node->children[BEFORE] = halves[BEFORE];
    node->children[AFTER] = halves[AFTER];
    return node;
}

void fatweld_rt_tree_add(Tree *tree, Node *node) {
    node->children[BEFORE] = node->children[AFTER] = NULL;
    if (tree->root) {
        Node *neighbour = splay(tree->root, node->range);
        int side = side_of(node->range, neighbour);
        node->children[side] = neighbour->children[side];
        node->children[!side] = neighbour;
        neighbour->children[side] = NULL;
    }
    tree->root = node;
}

void fatweld_rt_tree_remove(Tree *tree, Node *node) {
    splay(tree->root, node->range);
    tree->root = node->children[AFTER];
    if (node->children[BEFORE]) {
        tree->root = splay(node->children[BEFORE], node->range);
        tree->root->children[AFTER] = node->children[AFTER];
    }
}

Node *fatweld_rt_tree_from(Tree *tree, Range key) {
    if (!tree->root)
        return NULL;
    Node *root = tree->root = splay(tree->root, key);
    if (side_of(key, root) == BEFORE)
        return root;
    if (root->children[AFTER])
        root->children[AFTER] = splay(root->children[AFTER], key);
    return root->children[AFTER];
}
