#include "job/span_union.h"

#include <math.h>
#include <string.h>

/* Moves the spans from `from` on, so that they start at `to`. */
static void shift(qdp_span_union *all, int from, int to) {
    memmove(all->spans + to, all->spans + from, (size_t)(all->count - from) * sizeof *all->spans);
    all->count += to - from;
}

void qdp_span_union_add(qdp_span_union *all, double start, double stop) {
    start = fmax(start, all->forgotten_until);
    if (stop <= start) return;

    /* The new span takes the place of those that it touches, which are [first, end). */
    int end = all->count;
    while (end > 0 && all->spans[end - 1].start > stop) end--;
    int first = end;
    for (; first > 0 && all->spans[first - 1].stop >= start; first--) {
        all->seconds -= all->spans[first - 1].stop - all->spans[first - 1].start;
        start = fmin(start, all->spans[first - 1].start);
        stop = fmax(stop, all->spans[first - 1].stop);
    }
    shift(all, end, first + 1);
    all->spans[first].start = start;
    all->spans[first].stop = stop;
    all->seconds += stop - start;

    if (all->count <= QDP_REMEMBERED_SPANS) return;
    all->forgotten_until = all->spans[0].stop;
    shift(all, 1, 0);
}
