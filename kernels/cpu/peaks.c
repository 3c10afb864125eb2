/* The peaks of a state on the CPU. A task scans one run. */
#include "kernels/peaks.h"

#include "base/threads.h"

static void scan_run(void *context, int64_t run, int slot) {
    (void)slot;
    const qdp_peaks_args *args = context;
    args->out[run] = qdp_peak_of(args, run, 0, 1);
}

void qdp_cpu_peaks(const void *args) {
    qdp_peaks_args copy = *(const qdp_peaks_args *)args;
    qdp_parallel_for(copy.runs, scan_run, &copy);
}
