/* Cuts a state into equal runs of amplitudes, and finds the largest and the total probability in
 * each. The display of a large state uses this to find its peaks without reading all of it. */
#pragma once

#include "kernels/distribution.h"

QDP_BEGIN_C

typedef struct {
    double largest, total; /* a NaN amplitude makes only the total NaN */
} qdp_peak;

typedef struct {
    const void *state; /* compact */
    qdp_dtype dtype;
    int64_t runs, run_length;
    qdp_peak *out; /* [runs] */
} qdp_peaks_args;

QDP_DECLARE_KERNEL(peaks);

/* Scans amplitudes first, first + step, ... of a run, so that several threads can split the run. */
QDP_SHARED qdp_peak qdp_peak_of(const qdp_peaks_args *args, int64_t run, int first, int step) {
    qdp_peak peak = {0, 0};
    for (int64_t i = first; i < args->run_length; i += step) {
        const double weight = qdp_weight(args->state, args->dtype, run * args->run_length + i);
        peak.largest = weight > peak.largest ? weight : peak.largest;
        peak.total += weight;
    }
    return peak;
}

QDP_END_C
