/* The length of a union of time spans that come in about the order they happened, in fixed memory.
 */
#ifndef QDP_JOB_COVERAGE_H
#define QDP_JOB_COVERAGE_H

enum { QDP_COVERAGE_SPANS = 64 };

/* Empty when zeroed. */
typedef struct {
    double seconds;
    /* The latest parts of the union: disjoint, earliest first. Earlier ones are forgotten. */
    struct {
        double start, stop;
    } spans[QDP_COVERAGE_SPANS + 1];
    int count;
    double forgotten_until; /* time before this is not counted again */
} qdp_coverage;

void qdp_coverage_add(qdp_coverage *coverage, double start, double stop);

#endif
