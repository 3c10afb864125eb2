/* qdp_coverage against a count of the whole seconds that its spans cover. */
#include <stdbool.h>
#include <stdio.h>

#include "base/hash.h"
#include "job/coverage.h"

enum { SPANS = 2000, STEP = 8, MOST_LATE = 60, MOST_LENGTH = 12 };

int main(void) {
    static bool covered[SPANS * STEP + MOST_LATE + MOST_LENGTH];
    qdp_coverage coverage = {0};
    int expected = 0;
    for (int i = 0; i < SPANS; i++) {
        const int start = i * STEP + (int)(qdp_hash_number(1, (uint64_t)i) % MOST_LATE);
        const int stop = start + (int)(qdp_hash_number(2, (uint64_t)i) % MOST_LENGTH);
        for (int second = start; second < stop; second++) {
            expected += !covered[second];
            covered[second] = true;
        }
        qdp_coverage_add(&coverage, start, stop);
        if (coverage.seconds == expected) continue;
        printf("after span %d: expected %d s, got %g\n", i, expected, coverage.seconds);
        return 1;
    }
    return 0;
}
