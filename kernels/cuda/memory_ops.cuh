// Memory operations in PTX: a prefetch, asynchronous copies, and counters by which one thread block
// tells others in the same launch that its writes to global memory are done.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace qdp {

// Adds one with release order. That publishes this thread's earlier writes, and those of threads
// that it has met at a barrier.
__device__ __forceinline__ void count_up(unsigned *counter) {
    asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}

// Reads a counter with acquire order, so that later reads see the writes that count_up published.
__device__ __forceinline__ unsigned read_count(const unsigned *counter) {
    unsigned count;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
    return count;
}

__device__ __forceinline__ void wait_for_count(const unsigned *counter, unsigned count) {
    while (read_count(counter) < count) {
    }
}

// Prefetches an address into L2.
__device__ __forceinline__ void prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

__device__ __forceinline__ unsigned shared_address(const void *pointer) {
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// Starts a copy of 16 bytes to shared memory. Unless `exists`, it reads nothing and writes zeros.
__device__ __forceinline__ void start_copy(void *to, const void *from, bool exists) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                 "l"(from), "r"(exists ? 16 : 0)
                 : "memory");
#else
    *static_cast<uint4 *>(to) = exists ? *static_cast<const uint4 *>(from) : uint4{};
#endif
}

// How long L2 keeps what a copy reads. What is read once leaves first.
struct CachePolicy {
    uint64_t bits = 0;

    __device__ __forceinline__ explicit CachePolicy([[maybe_unused]] bool read_once) {
#if __CUDA_ARCH__ >= 800
        if (read_once) asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(bits));
        else asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(bits));
#endif
    }
};

// The same copy with a cache policy, to the shared address `to`. The ptxas of CUDA 13.0 emits an
// illegal instruction here if it can move a term of the address into a uniform register. Callers
// prevent that by forming the address with an XOR, and adding only constants to it.
__device__ __forceinline__ void start_copy(unsigned to, const void *from, bool exists,
                                           [[maybe_unused]] CachePolicy policy) {
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "cp.async.cg.shared.global.L2::cache_hint.L2::256B [%0], [%1], 16, %2, %3;" ::"r"(to),
        "l"(from), "r"(exists ? 16 : 0), "l"(policy.bits)
        : "memory");
#else
    start_copy(__cvta_shared_to_generic(to), from, exists);
#endif
}

// Makes a group of the copies that this thread has started since the last one.
__device__ __forceinline__ void group_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all of this thread's groups but the latest `Pending`.
template <int Pending>
__device__ __forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

} // namespace qdp
