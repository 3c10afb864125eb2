// Brings memory into L1 before a kernel needs it. A short kernel spends much of its time in chains
// of loads from small tables, and each miss would wait for L2.
#pragma once

#include "kernels/cuda/memory_ops.cuh"
#include "kernels/cuda/registers.cuh"
#include "kernels/kernel.h"

namespace qdp {

// It copies words that nothing reads to shared memory. `prefetch.global.L1` was slower than no
// prefetch at all on Hopper, and ptxas drops a load whose result is not used.
class L1Prefetch {
  public:
    // `unread` is shared memory with at least a word for each thread. The block's size is a power
    // of two, and word i belongs to thread i % size.
    __device__ __forceinline__ L1Prefetch(unsigned *unread, unsigned words)
        : unread_(unread), words_(words) {}

    // The copies must not outlive the block's shared memory.
    __device__ __forceinline__ ~L1Prefetch() { wait(); }

    // Prefetches a table that all blocks read. Each sector uses one word of `unread`, and the rest
    // is skipped when those run out. Only early blocks do this, since later ones find it in L1.
    template <typename T>
    __device__ __forceinline__ void table(const T *first, int64_t count) {
        constexpr int64_t sector_bytes = 32, early_blocks = 512;
        if (blockIdx.x >= early_blocks) return;
        const auto sectors = static_cast<unsigned>(
            min(qdp_parts_of(count * int64_t{sizeof(T)}, sector_bytes), int64_t{words_ - used_}));
#pragma unroll 1
        for (unsigned i = (thread_index() - used_) & (blockDim.x - 1); i < sectors; i += blockDim.x)
            copy(used_ + i, reinterpret_cast<const char *>(first) + i * sector_bytes);
        used_ += sectors;
    }

    // Waits for the thread's earlier prefetches, and starts one more. Call it after all tables.
    __device__ __forceinline__ void sector(const void *address) const {
        wait();
        copy(thread_index(), address);
    }

  private:
    static __device__ __forceinline__ void wait() {
        group_copies();
        wait_for_copies<0>();
    }

    __device__ __forceinline__ void copy([[maybe_unused]] unsigned word,
                                         [[maybe_unused]] const void *address) const {
#if __CUDA_ARCH__ >= 800
        asm volatile(
            "cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(unread_ + word)),
            "l"(address));
#endif
    }

    [[maybe_unused]] unsigned *unread_;
    unsigned words_, used_ = 0;
};

} // namespace qdp
