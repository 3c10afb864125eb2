/* The tree is a treap. It is a search tree by start, and a heap by a hash of each node's own
 * address, which keeps it balanced in whatever order the ranges come. */
#include "base/intervals.h"

#include "base/hash.h"

static bool precedes(const qdp_interval *a, const qdp_interval *b) {
    return a->start != b->start ? a->start < b->start : (uintptr_t)a < (uintptr_t)b;
}

static bool belongs_above(const qdp_interval *a, const qdp_interval *b) {
    return qdp_mix((uintptr_t)a) > qdp_mix((uintptr_t)b);
}

static qdp_interval *refresh(qdp_interval *node) {
    node->last_end = node->end;
    if (node->left && node->left->last_end > node->last_end) node->last_end = node->left->last_end;
    if (node->right && node->right->last_end > node->last_end)
        node->last_end = node->right->last_end;
    return node;
}

/* Splits a tree into the nodes before `pivot` and those after it. */
static void split(qdp_interval *root, const qdp_interval *pivot, qdp_interval **before,
                  qdp_interval **after) {
    if (!root) {
        *before = *after = NULL;
    } else if (precedes(root, pivot)) {
        split(root->right, pivot, &root->right, after);
        *before = refresh(root);
    } else {
        split(root->left, pivot, before, &root->left);
        *after = refresh(root);
    }
}

/* Joins two trees, where every node of the first precedes every node of the second. */
static qdp_interval *join(qdp_interval *first, qdp_interval *second) {
    if (!first || !second) return first ? first : second;
    if (belongs_above(first, second)) {
        first->right = join(first->right, second);
        return refresh(first);
    }
    second->left = join(first, second->left);
    return refresh(second);
}

void qdp_intervals_add(qdp_interval **tree, qdp_interval *node, uintptr_t start, uintptr_t end) {
    *node = (qdp_interval){.start = start, .end = end};
    while (*tree && belongs_above(*tree, node)) {
        if ((*tree)->last_end < end) (*tree)->last_end = end;
        tree = precedes(node, *tree) ? &(*tree)->left : &(*tree)->right;
    }
    split(*tree, node, &node->left, &node->right);
    *tree = refresh(node);
}

void qdp_intervals_remove(qdp_interval **tree, qdp_interval *node) {
    qdp_interval *root = *tree;
    if (root == node) {
        *tree = join(node->left, node->right);
        return;
    }
    qdp_intervals_remove(precedes(node, root) ? &root->left : &root->right, node);
    refresh(root);
}

qdp_interval *qdp_intervals_next(qdp_interval *root, uintptr_t start, uintptr_t end,
                                 const qdp_interval *after) {
    for (; root && root->last_end > start; root = root->right) {
        if (after && !precedes(after, root)) continue;
        qdp_interval *earlier = qdp_intervals_next(root->left, start, end, after);
        if (earlier) return earlier;
        if (root->start >= end) return NULL;
        if (root->end > start) return root;
    }
    return NULL;
}
