// Runs a chain's script on a GPU, with a row in each lane.
#include "kernels/cuda/chain_vector.cuh"
#include "kernels/cuda/launch.cuh"

namespace qdp::chain {
namespace {

template <typename Real>
__device__ __forceinline__ void copy(const Vector<Real> &to, const Vector<Real> &from,
                                     const qdp_script_line &line) {
    to.each_pair(line.slot, line.live, [&](uint32_t index) {
        const Complex<Real> a = from[index], b = from[index | 1U << line.slot];
        to[index] = a, to[index | 1U << line.slot] = b;
    });
    to.sync();
}

template <typename Real>
__device__ __forceinline__ void apply_operator(const Vector<Real> &vector,
                                               const qdp_script_line &line) {
    Matrix<Real> m;
#pragma unroll
    for (int k = 0; k < 4; k++)
        m.at[k] = {qdp_operator_number(line.op, 2 * k), qdp_operator_number(line.op, 2 * k + 1)};
    vector.each_pair(line.slot, line.live, [&](uint32_t index) {
        m.apply(vector[index], vector[index | 1U << line.slot]);
    });
    vector.sync();
}

// Leaves the joins with the first worker. `sums` has room for those of every thread. However many
// workers there are, the same number take part, so that the sums do not depend on the batch.
template <typename Real>
__device__ __forceinline__ void join(const Vector<Real> &all, const Vector<Real> &right, int slots,
                                     const qdp_script_line &line, Real *sums,
                                     Real (&joins)[QDP_JOINS]) {
    const Vector<Real> left = all.with_workers(qdp_workers_for(slots, QDP_SCRIPT_PAIRS));
    left.each_pair(line.slot, line.live, [&](uint32_t index) {
        const Complex<Real> l0 = left[index], l1 = left[index | 1U << line.slot];
        const Complex<Real> r0 = right[index], r1 = right[index | 1U << line.slot];
        const Complex<Real> down = r0.times(l1), up = r1.times(l0);
        joins[0] += down.re + up.re;
        joins[1] += down.im - up.im;
        joins[2] += r0.times(l0).re;
        joins[3] += r1.times(l1).re;
    });
    for (uint32_t half = left.workers / 2; half; half /= 2) {
        if (left.worker >= half && left.worker < 2 * half) {
#pragma unroll
            for (unsigned k = 0; k < QDP_JOINS; k++) sums[k * blockDim.x + threadIdx.x] = joins[k];
        }
        __syncthreads();
        if (left.worker < half) {
#pragma unroll
            for (unsigned k = 0; k < QDP_JOINS; k++)
                joins[k] += sums[k * blockDim.x + threadIdx.x + half * left.lanes];
        }
    }
    all.sync();
}

// Lanes past the last row repeat it, and write nothing.
template <typename Real, bool InShared>
__global__ void __launch_bounds__(QDP_MOST_WORKERS)
    script_kernel(const __grid_constant__ qdp_chain_script_args args, qdp_vector_layout layout) {
    const qdp_sweep &sweep = args.sweep;
    const size_t entries = layout.bytes / sizeof(Complex<Real>);
    Complex<Real> *saved = static_cast<Complex<Real> *>(args.scratch) +
                           size_t{blockIdx.x} * (args.saved_count + !InShared) * entries;
    const Vector<Real> vector(
        InShared ? shared_entries<Real>() : saved + args.saved_count * entries, layout);
    Real *sums = reinterpret_cast<Real *>(shared_entries<Real>() + (InShared ? entries : 0));
    const int64_t row = int64_t{blockIdx.x} * layout.lanes + vector.lane;
    const bool writes = vector.worker == 0 && row < args.in.rows;
    const Real *own = static_cast<const Real *>(args.tables) +
                      qdp_tables_of_row(&sweep, min(row, args.in.rows - 1));
    double scale = 0;
    vector.start(sweep.slots);
    for (int32_t i = 0; i < qdp_script_lines(&args); i++) {
        const qdp_script_line line = qdp_script_line_at(&args, i);
        const Vector<Real> other(saved + line.saved * entries, layout);
        switch (line.kind) {
        case QDP_SCRIPT_START: vector.start(sweep.slots); break;
        case QDP_SCRIPT_FORWARD:
        case QDP_SCRIPT_BACKWARD:
            vector.run(sweep, line.first, line.end, line.kind == QDP_SCRIPT_BACKWARD, own, own);
            break;
        case QDP_SCRIPT_NORM:
            if (writes) scale = qdp_take_norm(&args, row, vector[0].re);
            break;
        case QDP_SCRIPT_APPLY: apply_operator(vector, line); break;
        case QDP_SCRIPT_SAVE: copy(other, vector, line); break;
        case QDP_SCRIPT_LOAD: copy(vector, other, line); break;
        default: {
            Real joins[QDP_JOINS] = {};
            join(vector, other, sweep.slots, line, sums, joins);
            const double wide[] = {joins[0], joins[1], joins[2], joins[3]};
            if (writes) qdp_write_joins(&args, &line, row, wide, scale);
        }
        }
    }
}

template <typename Real>
qdp_status launch_for(const qdp_chain_script_args &args, qdp_gpu_queue queue, qdp_error *err) {
    const qdp_vector_layout layout =
        qdp_lay_out_vector(&args.sweep, QDP_SCRIPT_PAIRS, args.in.rows, queue.traits);
    const auto threads = static_cast<unsigned>(layout.lanes * layout.workers);
    const Grid grid{blocks_for(args.in.rows, layout.lanes), threads,
                    (layout.in_shared ? layout.bytes : 0) + sizeof(Real) * QDP_JOINS * threads};
    return layout.in_shared ? launch<script_kernel<Real, true>>(queue, grid, err, args, layout)
                            : launch<script_kernel<Real, false>>(queue, grid, err, args, layout);
}

} // namespace
} // namespace qdp::chain

qdp_status qdp_cuda_chain_script(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_chain_script_args *>(packed);
    return args.sweep.real == QDP_FLOAT32 ? qdp::chain::launch_for<float>(args, queue, err)
                                          : qdp::chain::launch_for<double>(args, queue, err);
}
