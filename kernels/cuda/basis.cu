// Basis states on a GPU. A thread block writes one tile of the output, which may be several rows or
// a part of one.
#include <type_traits>

#include "kernels/basis.h"
#include "kernels/cuda/launch.cuh"

namespace qdp {
namespace {

constexpr int BLOCK = 256, STORES = 4; // each thread makes this many stores of 16 bytes

// Vector holds the amplitudes of one store: two of complex64, or one of complex128.
template <typename Vector>
constexpr int RUN = std::is_same_v<Vector, float4> ? 2 : 1;
template <typename Vector>
constexpr int TILE = BLOCK * STORES * RUN<Vector>;

// These stand for the position of a row's 1 when it is outside the tile, or when the row is bad.
constexpr int ELSEWHERE = -1, BAD_ROW = -2;

__device__ void store(float4 *to, int position, int one) {
    const float zero = one == BAD_ROW ? NAN : 0.0F;
    __stcs(to,
           float4{position == one ? 1.0F : zero, zero, position + 1 == one ? 1.0F : zero, zero});
}

__device__ void store(double2 *to, int position, int one) {
    const double zero = one == BAD_ROW ? static_cast<double>(NAN) : 0.0;
    __stcs(to, double2{position == one ? 1.0 : zero, zero});
}

template <typename Vector>
__global__ void __launch_bounds__(BLOCK)
    write_basis(qdp_rows in, Vector *out, int qubits, qdp_row_report report) {
    constexpr int tile = TILE<Vector>, run = RUN<Vector>;
    __shared__ int one_of_row[tile / 2];
    const int64_t first = int64_t{blockIdx.x} * tile, first_row = first >> qubits;
    const int count = static_cast<int>(min(int64_t{tile}, (in.rows << qubits) - first));
    const int row_bits = min(qubits, 30), thread = static_cast<int>(threadIdx.x);

    for (int i = thread; i <= (count - 1) >> row_bits; i += BLOCK) {
        const int64_t row = first_row + i, start = (row << qubits) - first;
        const double index = qdp_feature(&in, row, 0);
        const qdp_row_fault fault = qdp_basis_fault(index, qubits);
        if (fault == QDP_ROW_FINE) {
            const int64_t one = start + static_cast<int64_t>(index);
            one_of_row[i] = one >= 0 && one < tile ? static_cast<int>(one) : ELSEWHERE;
        } else {
            one_of_row[i] = BAD_ROW;
            if (start >= 0) qdp_report_row(&report, row, fault);
        }
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < STORES; i++) {
        const int vector = i * BLOCK + thread, position = vector * run;
        if (position < count)
            store(out + first / run + vector, position, one_of_row[position >> row_bits]);
    }
}

template <typename Vector>
qdp_status encode(const qdp_encode_args &args, qdp_gpu_queue queue, qdp_error *err) {
    const unsigned blocks = blocks_for(args.in.rows << args.qubits, TILE<Vector>);
    return launch<write_basis<Vector>>(queue, {blocks, BLOCK}, err, args.in,
                                       static_cast<Vector *>(args.out), args.qubits, args.report);
}

} // namespace
} // namespace qdp

qdp_status qdp_cuda_basis(const void *arguments, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_encode_args *>(arguments);
    return args.dtype == QDP_COMPLEX64 ? qdp::encode<float4>(args, queue, err)
                                       : qdp::encode<double2>(args, queue, err);
}
