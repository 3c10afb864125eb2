// A chain's overlaps on a GPU, for a vector of any size and a tile of any shape.
#include "kernels/cuda/chain_vector.cuh"
#include "kernels/cuda/launch.cuh"

namespace qdp::chain {
namespace {

// The lanes take the tile's entries in row-major order.
template <typename Real, bool InShared>
__global__ void __launch_bounds__(QDP_MOST_WORKERS, 2)
    overlaps_kernel(const __grid_constant__ qdp_chain_overlaps_args args,
                    qdp_vector_layout layout) {
    const qdp_square_args &square = args.square;
    const qdp_sweep &sweep = args.sweep;
    char *scratch = static_cast<char *>(args.scratch) + blockIdx.x * layout.bytes;
    const Vector<Real> vector(
        InShared ? shared_entries<Real>() : reinterpret_cast<Complex<Real> *>(scratch), layout);
    const int64_t count = square.rows * square.columns, each = layout.lanes;
    for (int64_t first = blockIdx.x * each; first < count; first += gridDim.x * each) {
        const int64_t entry = min(first + vector.lane, count - 1);
        const int64_t i = entry / square.columns, j = entry % square.columns;
        if (!__syncthreads_or(!square.triangle || j >= i)) continue;
        const Real *ket = static_cast<const Real *>(square.states.a) + qdp_tables_of_row(&sweep, i);
        const Real *bra = static_cast<const Real *>(square.states.b) + qdp_tables_of_row(&sweep, j);
        vector.start(sweep.slots);
        vector.run(sweep, 0, sweep.step_count, false, ket, bra);
        if (vector.worker || first + vector.lane >= count) continue;
        const auto exact = static_cast<Real>(squared_overlap(sweep, vector[0], ket, bra));
        const double overlap = qdp_snap_overlap(&square, i, j, exact);
        qdp_store_overlap(&square, &square.direct, i, j, overlap);
        qdp_store_overlap(&square, &square.mirror, i, j, overlap);
    }
}

template <typename Real>
qdp_status launch_for(const qdp_chain_overlaps_args &args, qdp_gpu_queue queue, qdp_error *err) {
    const qdp_vector_layout layout = qdp_lay_out_vector(
        &args.sweep, QDP_OVERLAP_PAIRS, args.square.rows * args.square.columns, queue.traits);
    const unsigned blocks = blocks_for(args.square.rows * args.square.columns, layout.lanes);
    const auto threads = static_cast<unsigned>(layout.lanes * layout.workers);
    if (layout.in_shared)
        return launch<overlaps_kernel<Real, true>>(queue, {blocks, threads, layout.bytes}, err,
                                                   args, layout);
    const auto resident = static_cast<unsigned>(qdp_resident_overlap_blocks(queue.traits));
    return launch<overlaps_kernel<Real, false>>(queue, {std::min(blocks, resident), threads}, err,
                                                args, layout);
}

} // namespace
} // namespace qdp::chain

qdp_status qdp_cuda_chain_overlaps(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    using namespace qdp::chain;
    const auto &args = *static_cast<const qdp_chain_overlaps_args *>(packed);
    if (fits_registers(args)) return overlaps_in_registers(args, queue, err);
    return args.sweep.real == QDP_FLOAT32 ? launch_for<float>(args, queue, err)
                                          : launch_for<double>(args, queue, err);
}
