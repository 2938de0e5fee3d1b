// A splay tree whose nodes are also linked in order. Objects are mostly visited in the order of
// their addresses, each in turn with the array that holds it. Such a search ends at the root or
// beside the last one's result, and touches no other node.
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

static void link_in_order(Node *before, Node *after) {
    if (before)
        before->neighbours[AFTER] = after;
    if (after)
        after->neighbours[BEFORE] = before;
}

void fatweld_rt_tree_add(Tree *tree, Node *node) {
    *node = (Node){.range = node->range};
    if (tree->root) {
        Node *neighbour = splay(tree->root, node->range);
        int side = side_of(node->range, neighbour);
        node->children[side] = neighbour->children[side];
        node->children[!side] = neighbour;
        neighbour->children[side] = NULL;
        Node *around[2];
        around[side] = neighbour->neighbours[side];
        around[!side] = neighbour;
        link_in_order(around[BEFORE], node);
        link_in_order(node, around[AFTER]);
    }
    tree->root = node;
}

void fatweld_rt_tree_remove(Tree *tree, Node *node) {
    link_in_order(node->neighbours[BEFORE], node->neighbours[AFTER]);
    tree->last_found = tree->last_found == node ? node->neighbours[AFTER] : tree->last_found;
    splay(tree->root, node->range);
    tree->root = node->children[AFTER];
    if (node->children[BEFORE]) {
        tree->root = splay(node->children[BEFORE], node->range);
        tree->root->children[AFTER] = node->children[AFTER];
    }
}

static bool is_first_from(const Node *node, Range key) {
    return node && side_of(key, node) == BEFORE &&
           (!node->neighbours[BEFORE] || side_of(key, node->neighbours[BEFORE]) == AFTER);
}

Node *fatweld_rt_tree_from(Tree *tree, Range key) {
    Node *last = tree->last_found;
    if (!tree->root || is_first_from(tree->root, key))
        return tree->root;
    if (is_first_from(last, key))
        return last;
    if (last && is_first_from(last->neighbours[AFTER], key))
        return tree->last_found = last->neighbours[AFTER];
    Node *root = tree->root = splay(tree->root, key);
    Node *found = side_of(key, root) == BEFORE ? root : root->neighbours[AFTER];
    tree->last_found = found;
    return found;
}
