/* An interval tree: a set of address ranges, which may overlap each other. Each call takes time
 * logarithmic in their number. The caller embeds the nodes in its own structs. */
#pragma once

#include <stdint.h>

typedef struct qdp_interval {
    uintptr_t start, end; /* [start, end) */
    /* The rest is private. */
    uintptr_t last_end; /* the largest `end` in this subtree */
    struct qdp_interval *left, *right;
} qdp_interval;

/* `tree` is the address of the root, which is NULL for an empty tree. */
void qdp_intervals_add(qdp_interval **tree, qdp_interval *node, uintptr_t start, uintptr_t end);
void qdp_intervals_remove(qdp_interval **tree, qdp_interval *node);
/* Gives the nodes that overlap [start, end) one by one, in the order of their starts: the first if
 * `after` is NULL, and NULL after the last. `after` must still be in the tree. */
qdp_interval *qdp_intervals_next(qdp_interval *root, uintptr_t start, uintptr_t end,
                                 const qdp_interval *after);

/* Loops over the nodes that overlap [start, end), as `node`. The body may remove that node, and add
 * nodes that do not overlap the range. `type` is a struct whose first member is its interval. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `node` make a declaration */
#define QDP_EACH_INTERVAL(type, node, root, start, end)                                            \
    for (qdp_interval *at_ = qdp_intervals_next(root, start, end, NULL), *next_ = NULL;            \
         at_ && (next_ = qdp_intervals_next(root, start, end, at_), 1); at_ = next_)               \
        for (type *node = (type *)at_; node; node = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */
