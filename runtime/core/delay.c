/* Keeping a stream busy for a while, to test that code is ordered. */
#include "core/work.h"
#include "kernels/stream_ops.h"

enum { LONGEST_DELAY_MS = 600000 };

qdp_status qdp_stream_delay(qdp_stream *stream, double milliseconds, qdp_error *err) {
    static const qdp_kernel delay = QDP_KERNEL(delay, qdp_delay_args);
    if (!(milliseconds >= 0 && milliseconds <= LONGEST_DELAY_MS))
        return qdp_fail(err, QDP_EINVAL, "a delay lasts from 0 to %d ms, not %g", LONGEST_DELAY_MS,
                        milliseconds);
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, qdp_stream_device(stream), stream, err));
    const qdp_delay_args args = {milliseconds / 1e3};
    return qdp_work_end(&work, qdp_work_launch(&work, &delay, &args, err), err);
}
