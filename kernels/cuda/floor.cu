// The floor kernel on a GPU. Each thread block moves an equal share of the input and of the output.
#include "kernels/cuda/launch.cuh"
#include "kernels/floor.h"

namespace qdp {
namespace {

constexpr int BLOCK = 256, LINE_UNITS = 128 / QDP_FLOOR_UNIT;
constexpr int UNITS = 2; // for each thread; any count from 1 to 8 takes the same time within 2%

__global__ void __launch_bounds__(BLOCK)
    move_bytes(qdp_floor_args args, int in_share, int out_share) {
    const int thread = static_cast<int>(threadIdx.x);
    const int64_t in_first = int64_t{blockIdx.x} * in_share,
                  out_first = int64_t{blockIdx.x} * out_share;
    uint4 loaded[UNITS] = {};
#pragma unroll
    for (int i = 0; i < UNITS; i++) {
        const int unit = i * BLOCK + thread;
        if (unit < in_share && in_first + unit < args.in_units)
            loaded[i] = __ldg(static_cast<const uint4 *>(args.in) + in_first + unit);
    }
    uint4 mixed{threadIdx.x, blockIdx.x, ~threadIdx.x, ~blockIdx.x};
#pragma unroll
    for (const uint4 &x : loaded)
        mixed = {mixed.x ^ x.x, mixed.y ^ x.y, mixed.z ^ x.z, mixed.w ^ x.w};
#pragma unroll
    for (int i = 0; i < UNITS; i++) {
        const int unit = i * BLOCK + thread;
        if (unit < out_share && out_first + unit < args.out_units)
            __stcs(static_cast<uint4 *>(args.out) + out_first + unit, mixed);
    }
}

// The units that each thread block moves, rounded up to whole cache lines.
int share_of(int64_t units, unsigned blocks) {
    return static_cast<int>(blocks_for(units, int64_t{blocks} * LINE_UNITS)) * LINE_UNITS;
}

} // namespace
} // namespace qdp

qdp_status qdp_cuda_floor(const void *arguments, qdp_gpu_queue queue, qdp_error *err) {
    using namespace qdp;
    const auto &args = *static_cast<const qdp_floor_args *>(arguments);
    const unsigned blocks =
        blocks_for(std::max(args.in_units, args.out_units), int64_t{BLOCK} * UNITS);
    return launch<move_bytes>(queue, {blocks, BLOCK}, err, args, share_of(args.in_units, blocks),
                              share_of(args.out_units, blocks));
}
