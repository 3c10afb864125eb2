/* qdp_span_union against a count of the whole seconds that its spans cover. */
#include <stdbool.h>
#include <stdio.h>

#include "base/hash.h"
#include "job/span_union.h"

enum { SPANS = 2000, STEP = 8, MOST_LATE = 60, MOST_LENGTH = 12 };

int main(void) {
    static bool covered[SPANS * STEP + MOST_LATE + MOST_LENGTH];
    qdp_span_union spans = {0};
    int expected = 0;
    for (int i = 0; i < SPANS; i++) {
        const int start = i * STEP + (int)(qdp_hash_number(1, (uint64_t)i) % MOST_LATE);
        const int stop = start + (int)(qdp_hash_number(2, (uint64_t)i) % MOST_LENGTH);
        for (int second = start; second < stop; second++) {
            expected += !covered[second];
            covered[second] = true;
        }
        qdp_span_union_add(&spans, start, stop);
        if (spans.seconds == expected) continue;
        printf("after span %d: expected %d s, got %g\n", i, expected, spans.seconds);
        return 1;
    }
    return 0;
}
