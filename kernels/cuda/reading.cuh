// Runs a reading on the amplitudes in a block's shared memory.
#pragma once

#include "kernels/cuda/reading_bloch.cuh"
#include "kernels/cuda/reading_transform.cuh"
#include "kernels/cuda/reading_words.cuh"

namespace qdp {

// The whole block calls it, after a barrier. `Paired` says that it has a thread for two slices.
template <typename Real, bool Paired = false>
__device__ __forceinline__ void run_reading(const qdp_reading &reading, const HeldStates &held) {
    if (reading.kind == QDP_READ_BLOCH) BlochReading<Real>(reading, held).template run<Paired>();
    else if (reading.kind == QDP_READ_WORDS) WordReading<Real>(reading, held).run();
    else TransformReading<Real>(reading, held).run();
}

} // namespace qdp
