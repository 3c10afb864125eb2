// Hopper's products of four warps, which run while the warps go on. They need the target sm_90a.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace qdp {

// Describes float16 rows of 128 bytes in shared memory, from a multiple of 1,024 bytes on. The
// 16-byte pieces of row i are at their numbers XOR i % 8. Adding 2 moves on by 16 columns.
__device__ __forceinline__ uint64_t describe_rows(unsigned address) {
    constexpr uint64_t swizzled = uint64_t{1} << 62, eight_rows = uint64_t{1024 / 16} << 32;
    return swizzled | eight_rows | uint64_t{1} << 16 | address / 16;
}

// Lets products that start after the next barrier see what this thread wrote to shared memory.
__device__ __forceinline__ void publish_to_products() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// The two sides of a numbered barrier, which opens once so many threads have reached either.
__device__ __forceinline__ void arrive_at(int barrier, int threads) {
    asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}
__device__ __forceinline__ void wait_at(int barrier, int threads) {
    asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

// The products of 64 rows with 128 others. Warp w of the four has those of rows 16 w on, and holds
// each eight columns as in tensor_ops.cuh.
struct WarpgroupSums {
    float4 at[16];

    __device__ __forceinline__ void begin() {
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    }

    // Starts to add `Sign` times the products of 16 columns, or with `First` to set the sums to
    // them.
    template <int Sign, bool First>
    __device__ __forceinline__ void start(uint64_t a, uint64_t b) {
#define QDP_QUAD(i) "+f"(at[i].x), "+f"(at[i].y), "+f"(at[i].z), "+f"(at[i].w)
#define QDP_QUADS(i) QDP_QUAD(i), QDP_QUAD((i) + 1), QDP_QUAD((i) + 2), QDP_QUAD((i) + 3)
        asm volatile(
            "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
            "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
            "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
            "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
            "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
            "%64, %65, %66, %67, 1, 0, 0;"
            : QDP_QUADS(0), QDP_QUADS(4), QDP_QUADS(8), QDP_QUADS(12)
            : "l"(a), "l"(b), "n"(First ? 0 : 1), "n"(Sign));
    }

    __device__ __forceinline__ void commit() {
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    }

    __device__ __forceinline__ void wait() {
        asm volatile("wgmma.wait_group.sync.aligned 0;"
                     : QDP_QUADS(0), QDP_QUADS(4), QDP_QUADS(8), QDP_QUADS(12)::"memory");
#undef QDP_QUADS
#undef QDP_QUAD
    }
};

} // namespace qdp
