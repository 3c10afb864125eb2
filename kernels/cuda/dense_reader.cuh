// How a thread reads a pass's rounds and steps. With `Held` they lie in shared memory, and are read
// where they are used. From global memory each is read ahead of time and kept in registers, so that
// its load does not queue behind the amplitudes.
#pragma once

#include "kernels/cuda/dense_job.cuh"

namespace qdp::dense {

// A round's head, and the thread's first place in shared memory.
template <bool Held>
struct Places {
    uint4 packed_head;
    uint32_t first;

    __device__ __forceinline__ explicit Places(const qdp_round &round)
        : packed_head(__ldg(reinterpret_cast<const uint4 *>(&round.head))),
          first(__ldg(&round.lane_place[thread_index() % 32]) ^
                __ldg(&round.warp_place[thread_index() / 32])) {}

    // Unpacks at each use: unpacked once, the fields would each keep a register.
    __device__ __forceinline__ qdp_round_head head() const {
        const unsigned words[] = {opaque(packed_head.x), opaque(packed_head.y),
                                  opaque(packed_head.z), packed_head.w};
        qdp_round_head copy;
        memcpy(&copy, words, sizeof copy);
        return copy;
    }
};

template <>
struct Places<true> {
    const qdp_round *round;
    uint32_t first;

    __device__ __forceinline__ explicit Places(const qdp_round &of)
        : round(&of),
          first(of.lane_place[thread_index() % 32] ^ of.warp_place[thread_index() / 32]) {}

    __device__ __forceinline__ qdp_round_head head() const { return round->head; }
};

template <bool Held>
struct Steps {
    const qdp_step *at;
    qdp_step copy;

    __device__ __forceinline__ explicit Steps(const qdp_step *first)
        : at(first), copy(read_whole(*first)) {}

    __device__ __forceinline__ qdp_step whole() const { return read_whole(*at); }
    __device__ __forceinline__ const qdp_step &present() const { return copy; }
    __device__ __forceinline__ void advance() { copy = read_whole(*++at); }
};

template <>
struct Steps<true> {
    const qdp_step *at;

    __device__ __forceinline__ qdp_step whole() const { return *at; }
    __device__ __forceinline__ qdp_step present() const { return *at; }
    __device__ __forceinline__ void advance() { at++; }
};

} // namespace qdp::dense
