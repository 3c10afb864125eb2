#include "job/coverage.h"

#include <math.h>
#include <string.h>

/* Moves the spans from `from` on, so that they start at `to`. */
static void shift(qdp_coverage *c, int from, int to) {
    memmove(c->spans + to, c->spans + from, (size_t)(c->count - from) * sizeof *c->spans);
    c->count += to - from;
}

void qdp_coverage_add(qdp_coverage *coverage, double start, double stop) {
    qdp_coverage *c = coverage;
    start = fmax(start, c->forgotten_until);
    if (stop <= start) return;

    /* The new span takes the place of those that it touches, which are [first, end). */
    int end = c->count;
    while (end > 0 && c->spans[end - 1].start > stop) end--;
    int first = end;
    for (; first > 0 && c->spans[first - 1].stop >= start; first--) {
        c->seconds -= c->spans[first - 1].stop - c->spans[first - 1].start;
        start = fmin(start, c->spans[first - 1].start);
        stop = fmax(stop, c->spans[first - 1].stop);
    }
    shift(c, end, first + 1);
    c->spans[first].start = start;
    c->spans[first].stop = stop;
    c->seconds += stop - start;

    if (c->count <= QDP_COVERAGE_SPANS) return;
    c->forgotten_until = c->spans[0].stop;
    shift(c, 1, 0);
}
