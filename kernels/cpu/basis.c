/* Basis states on the CPU. The output is cut into equal tiles, which may be several rows or a part
 * of one. */
#include "kernels/basis.h"
#include "base/simd.h"
#include "base/threads.h"

enum { TILE = 256, TASK = 1 << 16 }; /* amplitudes */

typedef struct {
    const qdp_encode_args *args;
    int64_t amplitudes;
    size_t amplitude_bytes;
    bool streaming;
} basis_job;

/* Writes amplitudes [first, first + count) of the whole output to `tile`. */
static void fill_tile(const basis_job *job, int64_t first, int64_t count, void *tile) {
    const qdp_encode_args *args = job->args;
    const int64_t size = (int64_t)1 << args->qubits;
    memset(tile, 0, (size_t)count * job->amplitude_bytes);
    for (int64_t row = first >> args->qubits; row * size < first + count; row++) {
        const int64_t start = row * size - first;
        const double index = qdp_feature(&args->in, row, 0);
        const qdp_row_fault fault = qdp_basis_fault(index, args->qubits);
        if (fault == QDP_ROW_FINE) {
            const int64_t one = start + (int64_t)index;
            if (one < 0 || one >= count) continue;
            if (args->dtype == QDP_COMPLEX64) ((float *)tile)[2 * one] = 1;
            else ((double *)tile)[2 * one] = 1;
            continue;
        }
        if (start >= 0) qdp_report_row(&args->report, row, fault);
        for (int64_t i = start < 0 ? 0 : start; i < qdp_least(start + size, count); i++)
            qdp_store(tile, args->dtype, i, NAN, NAN);
    }
}

static void write_task(void *context, int64_t task, int slot) {
    (void)slot;
    const basis_job *job = context;
    const int64_t end = qdp_least((task + 1) * TASK, job->amplitudes);
    _Alignas(64) char tile[TILE * sizeof(double[2])];
    for (int64_t first = task * TASK; first < end; first += TILE) {
        const int64_t count = qdp_least(TILE, end - first);
        char *out = (char *)job->args->out + (size_t)first * job->amplitude_bytes;
        fill_tile(job, first, count, job->streaming ? tile : out);
        if (job->streaming) qdp_stream_copy(out, tile, (size_t)count * job->amplitude_bytes);
    }
    qdp_stream_fence();
}

void qdp_cpu_basis(const void *args) {
    basis_job job = {.args = args};
    job.amplitudes = job.args->in.rows << job.args->qubits;
    job.amplitude_bytes = qdp_dtype_size(job.args->dtype);
    job.streaming = qdp_worth_streaming((size_t)job.amplitudes * job.amplitude_bytes);
    qdp_parallel_for((job.amplitudes + TASK - 1) / TASK, write_task, &job);
}
