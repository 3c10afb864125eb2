// Pauli expectations on a GPU. A thread block loads its tiles into shared memory once, and every
// probe reads them there.
#include "kernels/pauli.h"

#include "kernels/cuda/launch.cuh"

namespace {

constexpr int kThreadBits = 8, kThreads = 1 << kThreadBits;

// A group of lanes runs one probe on one tile. The group is a whole warp, except for short states,
// of which a thread block holds several.
template <typename Complex>
__device__ void run_probe(const Complex *tile, int tile_bits, const qdp_probe &probe, int lane,
                          int lanes, double sums[3]) {
    using Real = decltype(Complex::x);
    const uint32_t x = probe.x, z = probe.z, below = (0x80000000U >> __clz(x)) - 1;
    const Real partner_sign = __popc(x & z) & 1 ? -1 : 1;
    Real re = 0, im = 0, weight = 0;
#pragma unroll 8
    for (uint32_t pair = lane; pair < 1U << (tile_bits - 1); pair += lanes) {
        const uint32_t j = pair + (pair & ~below);
        const Complex a = tile[j], b = tile[j ^ x];
        const Real sign = __popc(j & z) & 1 ? -1 : 1;
        re += sign * (a.x * b.x + a.y * b.y);
        im += sign * (a.x * b.y - a.y * b.x);
        weight += sign * (a.x * a.x + a.y * a.y + partner_sign * (b.x * b.x + b.y * b.y));
    }
    for (int step = lanes / 2; step; step /= 2) {
        re += __shfl_xor_sync(~0U, re, step);
        im += __shfl_xor_sync(~0U, im, step);
        weight += __shfl_xor_sync(~0U, weight, step);
    }
    sums[0] = re, sums[1] = im, sums[2] = weight;
}

template <typename Complex>
__global__
__launch_bounds__(kThreads) void pauli_kernel(const __grid_constant__ qdp_pauli_args args) {
    constexpr int kSize = QDP_PAULI_TILE_BYTES / sizeof(Complex);
    __shared__ Complex held[kSize];
    __shared__ uint64_t offsets[kSize / kThreads];
    const int tile_bits = args.tile_bits, outside_bits = args.qubits - tile_bits;
    const int tiles_held = kSize >> tile_bits;
    const int64_t first_tile = int64_t{blockIdx.x} * tiles_held;
    const int tiles =
        static_cast<int>(min(int64_t{tiles_held}, (args.rows << outside_bits) - first_tile));
    const uint64_t base = qdp_deposit_bits(first_tile, args.outside);

    // If a tile is a whole state, its local indices are the amplitudes' own, and the block's next
    // tiles are simply the next rows.
    const auto *states =
        static_cast<const Complex *>(args.states) + (first_tile >> outside_bits << args.qubits);
    const auto offset = [&](uint32_t local) {
        return outside_bits ? qdp_tile_offset(&args, local) : local;
    };
    if (threadIdx.x < kSize / kThreads) offsets[threadIdx.x] = offset(threadIdx.x << kThreadBits);
    const uint64_t own = base ^ offset(threadIdx.x);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kSize / kThreads; i++) {
        const int local = i * kThreads + static_cast<int>(threadIdx.x);
        if (local < tiles << tile_bits) held[local] = states[own ^ offsets[i]];
    }
    __syncthreads();

    const int lanes = 1 << min(5, max(0, tile_bits - 4)),
              lane = static_cast<int>(threadIdx.x) % lanes;
    const int64_t items = int64_t{tiles} * args.probe_count;
    for (int64_t round = 0; round < items; round += kThreads / lanes) {
        const int64_t warp_first = round + (threadIdx.x & ~31U) / lanes;
        if (warp_first >= items) break;
        // Every lane must take part in the shuffles, so groups past the end repeat the last item.
        const int64_t wanted = round + threadIdx.x / lanes, item = min(wanted, items - 1);
        const int tile = static_cast<int>(item / args.probe_count);
        const qdp_probe probe = args.probes[item - int64_t{tile} * args.probe_count];
        double sums[3];
        run_probe(held + (tile << tile_bits), tile_bits, probe, lane, lanes, sums);
        if (lane == 0 && wanted == item)
            qdp_store_probe(&args, &probe, first_tile + tile, base, sums);
    }
}

} // namespace

qdp_status qdp_cuda_pauli(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_pauli_args *>(packed);
    const auto a_block = static_cast<int64_t>(QDP_PAULI_TILE_BYTES / qdp_dtype_size(args.dtype));
    const qdp::Grid grid{qdp::blocks_for(args.rows << args.qubits, a_block), kThreads};
    return args.dtype == QDP_COMPLEX64 ? qdp::launch<pauli_kernel<float2>>(queue, grid, err, args)
                                       : qdp::launch<pauli_kernel<double2>>(queue, grid, err, args);
}
