/* The interval tree against a plain search, and its depth when the ranges come in order. */
#include "base/hash.h"
#include "base/intervals.h"
#include "expect.h"

enum { NODES = 300, STEPS = 20000, ADDRESSES = 2000, MANY = 100000 };

typedef struct {
    qdp_interval interval;
    bool added, found;
} range;

static uint64_t below(uint64_t bound) {
    static uint64_t draws;
    return qdp_hash_number(1, draws++) % bound;
}

/* Looks for the ranges that overlap a random one, and removes some of them on the way. */
static void search(qdp_interval **tree, range *ranges) {
    const uintptr_t start = below(ADDRESSES), end = start + 1 + below(60);
    uintptr_t last_start = 0;
    QDP_EACH_INTERVAL(range, each, *tree, start, end) {
        EXPECT(each->added && !each->found && each->interval.start >= last_start);
        last_start = each->interval.start;
        each->found = true;
        if (below(8)) continue;
        qdp_intervals_remove(tree, &each->interval);
        each->added = false;
    }
    for (range *each = ranges; each < ranges + NODES; each++) {
        const bool overlaps = each->interval.start < end && start < each->interval.end;
        EXPECT(each->found == ((each->added || each->found) && overlaps));
        each->found = false;
    }
}

static void agrees_with_a_plain_search(void) {
    static range ranges[NODES];
    qdp_interval *tree = NULL;
    for (int step = 0; step < STEPS; step++) {
        range *each = &ranges[below(NODES)];
        const uintptr_t start = below(ADDRESSES), length = 1 + below(below(10) ? 20 : 500);
        if (!each->added) qdp_intervals_add(&tree, &each->interval, start, start + length);
        each->added = true;
        search(&tree, ranges);
    }
}

static int64_t total_depth(const qdp_interval *root, int64_t depth) {
    return root ? depth + total_depth(root->left, depth + 1) + total_depth(root->right, depth + 1)
                : 0;
}

/* A random search tree of 100,000 nodes has a mean depth of 21, and a deviation below 1. */
static void stays_shallow(void) {
    static qdp_interval nodes[MANY];
    qdp_interval *tree = NULL;
    for (uintptr_t i = 0; i < MANY; i++) qdp_intervals_add(&tree, &nodes[i], 16 * i, 16 * i + 16);
    EXPECT(total_depth(tree, 1) < 40 * (int64_t)MANY);
}

int main(void) {
    agrees_with_a_plain_search();
    stays_shallow();
    return 0;
}
