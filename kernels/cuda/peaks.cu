// The peaks of a state on a GPU. A warp scans one run.
#include "kernels/cuda/launch.cuh"
#include "kernels/peaks.h"

namespace qdp {
namespace {

constexpr int WARP = 32, WARPS = 8;

__global__ void peaks_kernel(const qdp_peaks_args args) {
    const int64_t run = int64_t{blockIdx.x} * WARPS + threadIdx.x / WARP;
    if (run >= args.runs) return;
    const int lane = static_cast<int>(threadIdx.x % WARP);
    qdp_peak peak = qdp_peak_of(&args, run, lane, WARP);
    for (int distance = WARP / 2; distance; distance /= 2) {
        peak.largest = fmax(peak.largest, __shfl_xor_sync(~0U, peak.largest, distance));
        peak.total += __shfl_xor_sync(~0U, peak.total, distance);
    }
    if (lane == 0) args.out[run] = peak;
}

} // namespace
} // namespace qdp

qdp_status qdp_cuda_peaks(const void *arguments, qdp_gpu_queue queue, qdp_error *err) {
    using namespace qdp;
    const auto &args = *static_cast<const qdp_peaks_args *>(arguments);
    return launch<peaks_kernel>(queue, {blocks_for(args.runs, WARPS), WARPS * WARP}, err, args);
}
