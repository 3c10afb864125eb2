/* Delays and moves of reports on the CPU. */
#include "kernels/stream_ops.h"

#include <errno.h>
#include <time.h>

void qdp_cpu_delay(const void *packed) {
    double whole;
    const double part = modf(((const qdp_delay_args *)packed)->seconds, &whole);
    struct timespec left = {(time_t)whole, (long)(part * 1e9)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

void qdp_cpu_move_report(const void *packed) {
    const qdp_move_report_args *args = packed;
    for (int64_t row = 0; row < args->rows; row++) qdp_move_report_part(args, row);
}
