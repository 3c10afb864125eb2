// Brings memory into L1 before a kernel needs it. A short kernel spends much of its time in chains
// of loads from small tables, and each miss would wait for L2.
#pragma once

#include "kernels/cuda/memory_ops.cuh"
#include "kernels/cuda/registers.cuh"

namespace qdp {

// It copies words that nothing reads to shared memory. `prefetch.global.L1` was slower than no
// prefetch at all on Hopper, and ptxas drops a load whose result is not used.
class L1Prefetch {
  public:
    // `unread` is shared memory, with a word for each thread.
    __device__ __forceinline__ explicit L1Prefetch(unsigned *unread) : unread_(unread) {}

    // The copies must not outlive the block's shared memory.
    __device__ __forceinline__ ~L1Prefetch() {
        group_copies();
        wait_for_copies<0>();
    }

    // Asks for the sector of an address that is aligned to four bytes.
    __device__ __forceinline__ void sector([[maybe_unused]] const void *address) const {
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(
                         shared_address(unread_ + thread_index())),
                     "l"(address));
#endif
    }

    // The block asks for the start of a table that all blocks read. Later blocks find it there.
    template <typename T>
    __device__ __forceinline__ void table(const T *first, int64_t count) const {
        constexpr unsigned sector_bytes = 32, early_blocks = 512;
        constexpr int64_t most_bytes = 16 << 10;
        if (blockIdx.x >= early_blocks) return;
        const auto bytes = static_cast<unsigned>(min(count * int64_t{sizeof(T)}, most_bytes));
#pragma unroll 1
        for (unsigned at = sector_bytes * thread_index(); at < bytes;
             at += sector_bytes * blockDim.x)
            sector(reinterpret_cast<const char *>(first) + at);
    }

  private:
    [[maybe_unused]] unsigned *unread_;
};

} // namespace qdp
