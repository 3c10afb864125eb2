// Memory operations in PTX: a prefetch, and counters by which one thread block tells others in the
// same launch that its writes to global memory are done.
#pragma once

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

} // namespace qdp
