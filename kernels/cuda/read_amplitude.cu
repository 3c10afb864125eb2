// Readings of amplitude states that are made in shared memory, and never written.
#include "kernels/cuda/amplitude_rows.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/reading.cuh"

namespace qdp {
namespace {

constexpr int SLOTS = 1 << QDP_SLICE_BITS;

template <typename Value, typename Real>
__global__ void __launch_bounds__(sizeof(Real) == 4 ? 1024 : 512)
    read_rows(const __grid_constant__ Rows rows, const __grid_constant__ qdp_reading reading,
              int block_bits) {
    using C = Complex<Real>;
    extern __shared__ __attribute__((aligned(16))) char shared[];
    const int lane_bits = reading.bits - QDP_SLICE_BITS, row_bits = block_bits - reading.bits;
    const int lane = static_cast<int>(threadIdx.x) % (1 << lane_bits);
    const int own_row = static_cast<int>(threadIdx.x) >> lane_bits;
    const int64_t first_row = int64_t{blockIdx.x} << row_bits;
    const auto count = static_cast<int>(min(rows.in.rows - first_row, int64_t{1} << row_bits));
    const int64_t row = first_row + own_row;

    const Slice<Value, C, SLOTS> slice(rows.in, row, 0, own_row < count ? rows.in.width : 0, lane,
                                       lane_bits);
    const qdp_squares squares = add_across_block(slice.squares(), 1 << lane_bits);
    const qdp_normaliser by = close_row(rows, row, squares, own_row < count && lane == 0);
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++) {
        const auto column = static_cast<unsigned>(slice.column_of(slot));
        reinterpret_cast<C *>(shared)[qdp_reading_place(own_row << reading.bits | column)] =
            column >> rows.qubits ? C{} : slice.amplitude(slot, by, rows.pad);
    }
    __syncthreads();
    const HeldStates held{shared, shared + (sizeof(C) << block_bits), block_bits, first_row, count};
    run_reading<Real>(reading, held);
}

} // namespace
} // namespace qdp

qdp_status qdp_cuda_read_amplitude(const void *arguments, qdp_gpu_queue queue, qdp_error *err) {
    const qdp_reading &reading = static_cast<const qdp_read_rows_args *>(arguments)->reading;
    const qdp_encode_args &args = static_cast<const qdp_read_rows_args *>(arguments)->encode;
    const int block_bits = qdp_amplitude_block_bits(&args);
    const qdp::Grid grid{qdp::blocks_for(args.in.rows, 1 << (block_bits - reading.bits)),
                         1U << (block_bits - QDP_SLICE_BITS),
                         qdp_amplitude_shared_bytes(&args, reading.kind)};
    const qdp::Rows rows = qdp::rows_of(args);
    return qdp::with_held(args.in.dtype, [&](auto value) {
        using Value = decltype(value);
        return args.dtype == QDP_COMPLEX64
                   ? qdp::launch<qdp::read_rows<Value, float>>(queue, grid, err, rows, reading,
                                                               block_bits)
                   : qdp::launch<qdp::read_rows<Value, double>>(queue, grid, err, rows, reading,
                                                                block_bits);
    });
}
