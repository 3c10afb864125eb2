// Readings of states in memory. A thread block loads its tile once, for all that is read from it.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/reading.cuh"
#include "kernels/pauli.h"

namespace qdp {
namespace {

template <typename Real>
struct Block {
    static constexpr int size = QDP_PAULI_TILE_BYTES / sizeof(Complex<Real>);
    static constexpr int bits = size == 4096 ? 12 : 11, thread_bits = bits - QDP_SLICE_BITS;
    static_assert(size == 1 << bits);
};

// The block's states follow one another in memory.
template <typename Real>
__device__ __forceinline__ void load_states(const qdp_read_states_args &args, HeldStates &held,
                                            Complex<Real> (&x)[1 << QDP_SLICE_BITS]) {
    const int bits = args.reading.bits, row_bits = held.block_bits - bits;
    held.first_row = int64_t{blockIdx.x} << row_bits;
    held.rows = static_cast<int>(min(args.rows - held.first_row, int64_t{1} << row_bits));
    const unsigned padding = bits - args.qubits, own = threadIdx.x % (1U << QDP_SLICE_BITS);
    const unsigned first = padding ? threadIdx.x >> bits << args.qubits | own : threadIdx.x;
    const unsigned step = 1U << Block<Real>::thread_bits >> padding;
    const unsigned end = own >> args.qubits ? 0 : held.rows << args.qubits;
    const auto *from =
        static_cast<const Complex<Real> *>(args.states) + (held.first_row << args.qubits);
#pragma unroll
    for (int i = 0; i < 1 << QDP_SLICE_BITS; i++)
        x[i] = first + i * step < end ? __ldg(from + first + i * step) : Complex<Real>{};
}

template <typename Real>
__device__ __forceinline__ void load_tile(const qdp_read_states_args &args, HeldStates &held,
                                          Complex<Real> (&x)[1 << QDP_SLICE_BITS]) {
    constexpr int thread_bits = Block<Real>::thread_bits;
    held.first_row = int64_t{blockIdx.x} >> args.reading.outside_bits;
    held.rows = 1;
    held.tile = blockIdx.x - (held.first_row << args.reading.outside_bits);
    held.origin = qdp_tile_origin(held.tile, args.pivots);
    uint64_t first = held.origin;
#pragma unroll
    for (int a = 0; a < thread_bits; a++)
        if (threadIdx.x >> a & 1) first ^= args.basis[a];
    const auto *from =
        static_cast<const Complex<Real> *>(args.states) + (held.first_row << args.qubits);
    walk<QDP_SLICE_BITS>(first, args.basis + thread_bits,
                         [&](int i, uint64_t index) { x[i] = __ldg(from + index); });
}

// It is compiled for each kind, so that one kind's registers cost the others nothing.
template <typename Real, template <typename> typename Kind, int Resident>
__global__ void __launch_bounds__(1 << Block<Real>::thread_bits, Resident)
    read_kernel(const __grid_constant__ qdp_read_states_args args) {
    extern __shared__ __attribute__((aligned(16))) char shared[];
    HeldStates held{shared, shared + QDP_PAULI_TILE_BYTES, Block<Real>::bits};
    Complex<Real> x[1 << QDP_SLICE_BITS];
    if (args.reading.outside_bits) load_tile<Real>(args, held, x);
    else load_states<Real>(args, held, x);
    auto *amplitudes = reinterpret_cast<Complex<Real> *>(shared);
    const unsigned own = qdp_reading_place(threadIdx.x);
#pragma unroll
    for (int i = 0; i < 1 << QDP_SLICE_BITS; i++)
        amplitudes[own ^ qdp_reading_place(i << Block<Real>::thread_bits)] = x[i];
    __syncthreads();
    Kind<Real>(args.reading, held).run();
}

template <typename Real>
qdp_status read_states(const qdp_read_states_args &args, qdp_gpu_queue queue, qdp_error *err) {
    using B = Block<Real>;
    const qdp_reading &reading = args.reading;
    const Grid grid{blocks_for(args.rows << (reading.bits + reading.outside_bits), B::size),
                    1U << B::thread_bits,
                    QDP_PAULI_TILE_BYTES + qdp_sums_bytes(reading.kind, reading.bits, B::bits,
                                                          B::thread_bits, args.dtype)};
    if (reading.kind == QDP_READ_BLOCH)
        return launch<read_kernel<Real, BlochReading, 4>>(queue, grid, err, args);
    if (reading.kind == QDP_READ_WORDS)
        return launch<read_kernel<Real, WordReading, 3>>(queue, grid, err, args);
    return launch<read_kernel<Real, TransformReading, 4>>(queue, grid, err, args);
}

} // namespace
} // namespace qdp

qdp_status qdp_cuda_read_states(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_read_states_args *>(packed);
    return args.dtype == QDP_COMPLEX64 ? qdp::read_states<float>(args, queue, err)
                                       : qdp::read_states<double>(args, queue, err);
}
