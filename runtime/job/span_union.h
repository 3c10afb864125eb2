/* The total time that some spans cover, with overlaps counted once. It needs only a fixed amount of
 * memory, provided that the spans arrive roughly in order. */
#pragma once

enum { QDP_REMEMBERED_SPANS = 64 };

/* Empty when zeroed. */
typedef struct {
    double seconds;
    /* The latest parts of the union, disjoint and in order. Earlier ones are forgotten. */
    struct {
        double start, stop;
    } spans[QDP_REMEMBERED_SPANS + 1];
    int count;
    double forgotten_until; /* time before this is not counted again */
} qdp_span_union;

void qdp_span_union_add(qdp_span_union *all, double start, double stop);
